/* libffi cannot be loaded before libc is ready, so the first scan is a prelude to
 * __libc_start_main. Later ones are preludes to dlsym, the way into a library that dlopen loaded.
 * dlopen itself cannot be followed by a scan, since it must see its caller's return address. */
#include "shim/entry/foreign/foreign.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "arch/linking.h"
#include "shim/base/pool.h"
#include "shim/base/report.h"
#include "shim/entry/foreign/wrapper.h"

typedef struct Function {
    Signature signature;
    _Atomic bool was_found, has_failed;
} Function;

enum { HOOK_START, HOOK_DLSYM, HOOK_DLVSYM, HOOK_COUNT };
_Static_assert(HOOK_COUNT == COUNT_OF(arch_preludes), "each hook has a prelude");

static Function *functions;
static size_t function_count;
static _Atomic long reporting_pid;
static _Atomic unsigned long long loads_scanned;

/* The loader's lock on its list of objects guards these. */
static Rebinding *rebindings, hooks[HOOK_COUNT];
static Pool rebinding_pool = {.is_inherited = true};

#define FOR_EACH_FUNCTION(function) \
    for (Function * (function) = functions; (function) < functions + function_count; (function)++)

static void complain(const char *start, const char *end, const char *cause)
{
    report_about("ignoring WEFT_FOREIGN entry", start, end, cause);
}

static void give_up_on(Function *function, const char *cause)
{
    const char *name = function->signature.name;
    if (!atomic_exchange(&function->has_failed, true))
        complain(name, text_find(name, 0), cause);
}

/* A wrapper calls through these two, so their own references stay as they are. */
static bool is_machinery(const Object *object)
{
    return rebind_contains(object, hooks) || rebind_contains(object, wrapper_libffi_address());
}

static bool is_library(const Object *object)
{
    return !rebind_contains(object, (void *)getauxval(AT_PHDR)) &&
           !rebind_contains(object, (void *)getauxval(AT_SYSINFO_EHDR)) && !is_machinery(object);
}

static const Symbol *next_function(const Object *object, const char *name, const Symbol *symbol)
{
    while ((symbol = symbol_next(object, name, symbol)))
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ||
            ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
            break;
    return symbol;
}

bool foreign_is_defined_by(const Object *object)
{
    FOR_EACH_FUNCTION (function)
        if (next_function(object, function->signature.name, NULL))
            return is_library(object);
    return false;
}

/* Returns NULL, or the reason why it cannot. A library that is loaded again at the same address
 * gets the wrapper that it had. */
static const char *wrap(const Object *object, const Symbol *symbol, const Signature *signature)
{
    void *address = rebind_resolve(object, symbol);
    Rebinding *known = rebindings;
    for (; known; known = known->next) {
        if (known->replacement == address)
            return NULL;
        if (known->original == address && known->name == signature->name)
            break;
    }
    if (!known) {
        Rebinding made = {.name = signature->name, .original = address, .next = rebindings};
        const char *fault = wrapper_make(signature, &made);
        if (fault || !(known = pool_take(&rebinding_pool, sizeof *known)))
            return fault ? fault : "memory is short";
        *(rebindings = known) = made;
    }
    return rebind_definition(object, symbol, known) ? NULL : "its symbol cannot be rewritten";
}

static int wrap_definitions(Object *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (!is_library(object))
        return 0;
    FOR_EACH_FUNCTION (function) {
        const char *name = function->signature.name, *fault;
        for (const Symbol *symbol = NULL; (symbol = next_function(object, name, symbol));) {
            function->was_found = true;
            if ((fault = wrap(object, symbol, &function->signature)))
                give_up_on(function, fault);
        }
    }
    return 0;
}

static int update_references(Object *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (!is_machinery(object))
        rebind_references(object, rebindings);
    return 0;
}

static int count_loads(Object *object, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = object->dlpi_adds;
    return 1;
}

/* As a callback, so that no object comes or goes between the two passes. */
static int scan_unless_changed(Object *object, size_t size, void *loads)
{
    (void)size;
    if (object->dlpi_adds == *(unsigned long long *)loads) {
        dl_iterate_phdr(wrap_definitions, NULL);
        dl_iterate_phdr(update_references, NULL);
        loads_scanned = object->dlpi_adds;
    }
    return 1;
}

/* A child that is forked while another thread is in dl_iterate_phdr inherits the loader's lock for
 * good. dlsym alone has no such hazard, so fork waits for the scans. */
static pthread_rwlock_t fork_guard = PTHREAD_RWLOCK_INITIALIZER;

static void before_fork(void)
{
    pthread_rwlock_wrlock(&fork_guard);
}

static void after_fork_in_parent(void)
{
    pthread_rwlock_unlock(&fork_guard);
}

static void after_fork_in_child(void)
{
    pthread_rwlock_init(&fork_guard, NULL);
}

static void iterate_between_forks(int (*visit)(Object *, size_t, void *), void *arg)
{
    bool is_taken = !pthread_rwlock_rdlock(&fork_guard); /* Not by a fork's own handlers. */
    dl_iterate_phdr(visit, arg);
    if (is_taken)
        pthread_rwlock_unlock(&fork_guard);
}

/* An object is listed before it is relocated. dladdr waits for any dlopen that is under way, so
 * every object counted before it is finished after it. */
static void scan(void)
{
    int saved_errno = errno;
    unsigned long long loads = 0;
    while (iterate_between_forks(count_loads, &loads), loads != loads_scanned) {
        dladdr(hooks, &(Dl_info){0});
        iterate_between_forks(scan_unless_changed, &loads);
    }
    errno = saved_errno;
}

static int hook_definitions(Object *object, size_t size, void *arg)
{
    Rebinding *hook = arg;
    (void)size;
    if (!symbol_is_object(object, LIBC_SO) && !symbol_is_object(object, LIBDL_SO))
        return 0;
    for (const Symbol *symbol = NULL; (symbol = next_function(object, hook->name, symbol));) {
        /* All versions of these are one function. */
        hook->original = arch_preludes[hook - hooks].target = rebind_resolve(object, symbol);
        rebind_definition(object, symbol, hook);
    }
    return hook->original != NULL;
}

static void add_hook(unsigned which, const char *name, void (*before)(void))
{
    hooks[which] =
        (Rebinding){.name = name, .replacement = arch_prelude_entries[which], .next = rebindings};
    arch_preludes[which].before = before;
    if (dl_iterate_phdr(hook_definitions, &hooks[which]))
        rebindings = &hooks[which];
}

/* As a callback for the lock, since a library's constructor may have started threads. */
static int hook_lookups(Object *object, size_t size, void *unused)
{
    (void)object, (void)size, (void)unused;
    add_hook(HOOK_DLSYM, "dlsym", scan);
    add_hook(HOOK_DLVSYM, "dlvsym", scan);
    return 1;
}

static void start(void)
{
    int saved_errno = errno;
    const char *fault = wrapper_open_libffi();
    if (fault) {
        FOR_EACH_FUNCTION (function)
            give_up_on(function, fault);
    } else {
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
        dl_iterate_phdr(hook_lookups, NULL);
        scan();
    }
    errno = saved_errno;
}

static void add_function(const char *entry, const char *end)
{
    char chars[192];
    Text fault = TEXT_IN(chars);
    Signature *signature = &functions[function_count].signature;
    if (signature_parse(entry, signature, &fault))
        FOR_EACH_FUNCTION (function)
            if (text_equals(function->signature.name, signature->name))
                text_add(&fault, "an earlier entry has this name");
    if (fault.length)
        complain(entry, end, chars);
    else
        function_count++;
}

void foreign_configure(const char *entries)
{
    size_t most = 1;
    for (const char *at = entries; *at; at++)
        most += *at == ';';
    if (!(functions = pages_map(most * sizeof *functions))) {
        report_text("weft: ignoring WEFT_FOREIGN: memory is short\n");
        return;
    }
    for (const char *at = entries, *end; *at; at = *end ? end + 1 : end) {
        at = text_skip_spaces(at);
        if ((end = text_find(at, ';')) != at)
            add_function(at, end);
    }
    if (!function_count)
        return;
    reporting_pid = SYS(getpid, 0);
    add_hook(HOOK_START, "__libc_start_main", start);
    dl_iterate_phdr(update_references, NULL);
}

/* A destructor too, for a process in which weft never becomes active. A forked child is silent. */
__attribute__((destructor)) void foreign_report_missing(void)
{
    if (!reporting_pid || reporting_pid != SYS(getpid, 0))
        return;
    FOR_EACH_FUNCTION (function)
        if (!function->was_found)
            give_up_on(function, "no such function was found in any shared library");
}

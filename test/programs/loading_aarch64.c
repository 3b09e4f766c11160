/* Every object's own system calls reach weft, whenever and however it is loaded. */
#include "support/common.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define CALLER "libcaller.so"

static const uint32_t SVC = 0xd4000001;
static void *caller;

static void open_caller(void)
{
    if (!(caller = dlopen(CALLER, RTLD_NOW)))
        FAIL("%s", dlerror());
}

static long call(const char *name)
{
    long (*function)(void) = dlsym(caller, name);
    CHECK(function);
    return function();
}

static void use_caller(long index UNUSED)
{
    CHECK_EQ(call("caller_gettid"), gettid());
    CHECK_EQ(call("caller_gettid_oddly"), gettid());
    CHECK_EQ(call("caller_read_pool"), SVC);
    CHECK_EQ(((const uint32_t *)dlsym(caller, "caller_template"))[1], SVC);
}

CASE(object_loaded_before_the_first_thread)
{
    open_caller();
    thread_run(use_caller, 0);
}

static void open_and_use(long is_apart)
{
    if (is_apart) {
        char path[PATH_MAX];
        Dl_info info;
        open_caller();
        CHECK(dladdr(dlsym(caller, "caller_gettid"), &info));
        snprintf(path, sizeof path, "%s", info.dli_fname);
        CHECK((caller = dlmopen(LM_ID_NEWLM, path, RTLD_NOW)));
    } else {
        open_caller();
    }
    CHECK_EQ(*(long *)dlsym(caller, "caller_constructor_id"), gettid());
    use_caller(0);
}

CASE(constructor_of_an_object_loaded_later)
{
    thread_run(open_and_use, false);
}

CASE(object_in_another_namespace)
{
    thread_run(open_and_use, true);
}

static long executable_size(void)
{
    return own_status("VmLib") + own_status("VmExe");
}

/* More calls come and go than one island holds. */
static void open_and_close(long index UNUSED)
{
    long size = 0;
    for (int round = 0; round < 700; round++) {
        open_and_use(false);
        CHECK_EQ(dlclose(caller), 0);
        /* So that the next copy lies elsewhere. */
        MUST(mmap(NULL, 256 * KIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        size = round ? size : executable_size();
    }
    CHECK_EQ(executable_size(), size);
}

CASE(closing_leaves_no_stubs)
{
    thread_run(open_and_close, 0);
}

static void replace_in_child(long index UNUSED)
{
    use_caller(0);
    CHECK_EQ(dlclose(caller), 0);
    open_caller();
    thread_run(use_caller, 0);
}

CASE(child_may_replace_an_object_before_its_first_thread)
{
    thread_run(open_and_use, false);
    child_join(child_start(replace_in_child, 0));
}

static char *page_of_caller(void)
{
    char *function = dlsym(caller, "caller_gettid");
    return function - (uintptr_t)function % PAGE;
}

CASE(calls_and_data_outlive_changes_to_their_pages)
{
    thread_run(open_and_use, false);
    MUST(madvise(page_of_caller(), PAGE, MADV_DONTNEED));
    thread_run(use_caller, 0);
    MUST(mprotect(page_of_caller(), PAGE, PROT_READ | PROT_WRITE));
    MUST(mprotect(page_of_caller(), PAGE, PROT_READ | PROT_EXEC));
    thread_run(use_caller, 0);
}

CASE(memory_mapped_over_an_object_can_be_dropped)
{
    thread_run(open_and_use, false);
    char *page = page_of_caller();
    MUST(mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    *page = 1;
    MUST(madvise(page, PAGE, MADV_DONTNEED));
    CHECK_EQ(*page, 0);
    _exit(0); /* The object's destructors are gone. */
}

static bool is_guarded(const void *address)
{
    bool is_inside = false;
    for (const char *line = read_text("/proc/self/smaps"); *line; line = strchr(line, '\n') + 1) {
        char *rest;
        uintptr_t start = strtoul(line, &rest, 16);
        if (*rest == '-')
            is_inside = (uintptr_t)address - start < strtoul(rest + 1, NULL, 16) - start;
        else if (is_inside && strncmp(line, "VmFlags:", 8) == 0)
            return memmem(line, strcspn(line, "\n"), " bt", 3);
    }
    FAIL("%p is not mapped", address);
}

/* libc has landing pads only on some systems. A child that has no weft tells whether it does. */
SCENARIO(say_if_libc_is_guarded)
{
    _exit(is_guarded(dlsym(RTLD_DEFAULT, "getppid")));
}

CASE(code_stays_guarded)
{
    require(getauxval(AT_HWCAP2) & HWCAP2_BTI, "BTI");
    int expected = WEXITSTATUS(child_status(scenario_start("say_if_libc_is_guarded", false)));
    void *create = dlsym(dlopen("libc.so.6", RTLD_NOW), "pthread_create");
    CHECK_EQ(is_guarded(create), expected);
    open_caller();
    make_first_thread();
    CHECK_EQ(is_guarded(create), expected);
    CHECK(is_guarded(page_of_caller()));
    CHECK_EQ(dlclose(caller), 0);
    thread_run(open_and_use, false);
    CHECK(is_guarded(page_of_caller()));
}

SCENARIO(writable_code_denied_later)
{
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    make_first_thread();
    require(prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) == 0, "PR_SET_MDWE");
    CHECK(!dlopen(CALLER, RTLD_NOW));
    CHECK(dlopen("libm.so.6", RTLD_NOW));
}

SCENARIO(too_few_descriptors)
{
    open_caller();
    drop_root(); /* or weft would raise the limit */
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){5, 5}));
    thread_run(use_caller, 0);
    CHECK(memmem(dlsym(caller, "caller_gettid"), 12, &SVC, sizeof SVC));
    CHECK(memmem(dlsym(RTLD_DEFAULT, "getppid"), 32, &SVC, sizeof SVC));
}

/* libffi is loaded privately, so that its symbols never meet the program's. Its allocator is not
 * used, since that may keep pages writable and executable. */
#include "shim/entry/foreign/wrapper.h"

#include <dlfcn.h>
#include <ffi.h>
#include <sys/mman.h>

#include "shim/entry/foreign/bracket.h"

#define LIBFFI_SO "libffi.so.8"

typedef struct Wrapper {
    ffi_closure call, resolve;
    ffi_cif call_interface, resolve_interface;
    ffi_type *arguments[SIGNATURE_ARGUMENTS_MAX];
    void (*function)(void);
} Wrapper;

static struct {
    void *library;
    __typeof__(ffi_prep_cif) *prepare_interface;
    __typeof__(ffi_prep_closure_loc) *prepare_closure;
    __typeof__(ffi_call) *call;
} ffi;

const char *wrapper_open_libffi(void)
{
    if (!(ffi.library = dlopen(LIBFFI_SO, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND)) ||
        !(ffi.prepare_interface = dlsym(ffi.library, "ffi_prep_cif")) ||
        !(ffi.prepare_closure = dlsym(ffi.library, "ffi_prep_closure_loc")) ||
        !(ffi.call = dlsym(ffi.library, "ffi_call")))
        return dlerror();
    return NULL;
}

const void *wrapper_libffi_address(void)
{
    return ffi.call;
}

static void call_at_home(ffi_cif *interface, void *result, void **arguments, void *wrapper)
{
    bool began_early = foreign_call_begin();
    ffi.call(interface, ((Wrapper *)wrapper)->function, result, arguments);
    foreign_call_end(began_early);
}

static void resolve(ffi_cif *interface, void *result, void **arguments, void *wrapper)
{
    (void)interface, (void)arguments;
    *(void **)result = &((Wrapper *)wrapper)->call;
}

/* Not dlsym: the caller holds the lock on the list of objects, which the loader takes second. */
static ffi_type *type_named(const char *name)
{
    return symbol_find(LIBFFI_SO, name);
}

static bool prepare(Wrapper *wrapper, const Signature *signature)
{
    ffi_type *result = type_named(signature->result), *pointer = type_named("ffi_type_pointer");
    for (unsigned i = 0; i < signature->argument_count; i++)
        if (!(wrapper->arguments[i] = type_named(signature->arguments[i])))
            return false;
    return result && pointer &&
           !ffi.prepare_interface(&wrapper->call_interface, FFI_DEFAULT_ABI,
                                  signature->argument_count, result, wrapper->arguments) &&
           !ffi.prepare_interface(&wrapper->resolve_interface, FFI_DEFAULT_ABI, 0, pointer, NULL) &&
           !ffi.prepare_closure(&wrapper->call, &wrapper->call_interface, call_at_home, wrapper,
                                &wrapper->call) &&
           !ffi.prepare_closure(&wrapper->resolve, &wrapper->resolve_interface, resolve, wrapper,
                                &wrapper->resolve);
}

const char *wrapper_make(const Signature *signature, Rebinding *rebinding)
{
    Wrapper *wrapper = pages_map(sizeof *wrapper);
    if (!wrapper)
        return "memory is short";
    wrapper->function = rebinding->original;
    const char *fault = !prepare(wrapper, signature) ? "libffi rejects the signature"
                        : SYS(mprotect, wrapper, sizeof *wrapper, PROT_READ | PROT_EXEC)
                            ? "a policy forbids new code, as MemoryDenyWriteExecute does"
                            : NULL;
    if (fault) {
        pages_unmap(wrapper, sizeof *wrapper);
        return fault;
    }
    rebinding->replacement = &wrapper->call;
    rebinding->resolver = &wrapper->resolve;
    return NULL;
}

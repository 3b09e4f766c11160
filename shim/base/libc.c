#include "shim/base/libc.h"

#include <gnu/lib-names.h>

#include "shim/base/symbols.h"

static ObjectCode libc;
static Code generic_wrapper;

/* By object, since another preloaded library may come between weft and libc. */
const ObjectCode *libc_code(void)
{
    if (!libc.text.start) {
        const uint8_t *function = symbol_find(LIBC_SO, "syscall");
        libc = object_code_around(function);
        eh_frame_find(&libc.unwind, function, &generic_wrapper);
    }
    return &libc;
}

bool libc_has_unwind_tables(void)
{
    libc_code();
    return generic_wrapper.start;
}

bool libc_holds(uintptr_t address)
{
    return address >= (uintptr_t)libc.text.start && address < (uintptr_t)libc.text.end;
}

bool libc_is_wrapper(uintptr_t pc)
{
    const uint8_t *at = (const uint8_t *)pc;
    return libc_holds(pc - 1) && !(at > generic_wrapper.start && at <= generic_wrapper.end);
}

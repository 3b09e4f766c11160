#include "shim/base/export.h"

#include "shim/base/symbols.h"

extern Next nexts_begin[] __asm__("__start_weft_next") __attribute__((visibility("hidden")));
extern Next nexts_end[] __asm__("__stop_weft_next") __attribute__((visibility("hidden")));

COLD void *next_find(Next *next)
{
    void *function = symbol_find_next(next->name);
    POKE(next->function, function);
    return function;
}

void next_find_all(void)
{
    for (Next *next = nexts_begin; next < nexts_end; next++)
        next_find(next);
}

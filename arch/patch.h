/* What every processor offers for changing code. For a single-threaded process only. */
#pragma once

#include "arch/arch.h"

typedef struct Code {
    uint8_t *start, *end;
} Code;

static inline bool code_holds(Code code, const uint8_t *address)
{
    return address >= code.start && address < code.end;
}

/* The linker's bounds of weft's own code. */
extern const char own_code_begin[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char own_code_end[] __asm__("__etext") __attribute__((visibility("hidden")));

/* Finds the function that holds `address`. */
typedef bool FunctionFinder(const void *table, const uint8_t *address, Code *function);

/* Writes ARCH_JUMP_SIZE bytes at `from`, unless `to` is out of reach. */
bool arch_patch_write_jump(uint8_t *from, const void *to);

/* Whether a debugger may have put a breakpoint in these few bytes. */
bool arch_has_breakpoint(Code code);

/* Stubs, for the rest of this folder. */
#pragma once

#include "arch/x86_64/decode.h"
#include "arch/x86_64/patch.h"

enum { OPCODE_JUMP = 0xe9, OPCODE_SHORT_JUMP = 0xeb, OPCODE_INVALID = 0x06 };

/* Adds the instruction just before those that a site already moves. */
static inline void site_extend(Site *site, const Instruction *instruction)
{
    site->start -= instruction->length;
    site->rip_relative <<= instruction->length;
    if (instruction->displacement_at)
        site->rip_relative |= 1UL << instruction->displacement_at;
}

/* Copies a site's instructions to `stub`, and has it leave the address that follows the `syscall`
 * in %rcx or in %r11. Returns where it has got to, or NULL if something is out of reach. */
uint8_t *stub_write_head(const Site *site, uint8_t *stub, const uint8_t *resume, bool uses_r11);

/* Whether this is code that weft has written, which has no unwind table. The second is callable in
 * a handler. Callers of the first take turns, and it fails if there are too many places. A place
 * is a space of weft's own, or the first byte of an instruction in an object. */
bool stub_add_place(Code place);
bool stub_is_at(uintptr_t pc);

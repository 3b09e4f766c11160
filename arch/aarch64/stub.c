/* A call keeps every register but x0, so a stub spills two. The ABI has no red zone, and a signal
 * may overwrite the same bytes at any time.
 *
 *                 stp x16, x30, [sp, #-48]!
 *                 bl  the island's long jump to the gate
 *   STUB_RETURN   ldp x16, x30, [sp], #48
 *   STUB_RESUME   b   site + 4
 *   STUB_DIRECT   ldp ...; svc #0; b site + 4      for a thread that is no G
 *   STUB_TRAP     ldp ...; udf                     for a call that needs the kernel's frame
 *   STUB_IS_FRUGAL                                 1 if the gate must use no more of the stack */
#include "arch/aarch64/stub.h"

#include <string.h>

#include "arch/frame.h"

static const Instruction SPILL = 0xa9bd7bf0, UNSPILL = 0xa8c37bf0, SVC = 0xd4000001;
static const Instruction BRANCH = 0x14000000, BRANCH_AND_LINK = 0x94000000;
static const Instruction LOAD_X16_FROM_8_ON = 0x58000050, JUMP_TO_X16 = 0xd61f0200;
static const Instruction NOP = 0xd503201f, BTI_C = 0xd503245f, BTI_JC = 0xd50324df;
static const Instruction PACIASP = 0xd503233f, PACIBSP = 0xd503237f, SIGN_TO_AUTHENTICATE = 0x80;

enum { ISLANDS_MAX = 1024, NUMBER_REGISTER = 8, NUMBER_WINDOW = 16, LITERAL_WINDOW = 4096 };
enum { LONG_JUMP_LENGTH = 4 };

extern const Stub arch_handler_stub;

/* A handler only looks for the island that it interrupted, which cannot be closing. */
static const Stub *_Atomic islands[ISLANDS_MAX];
static _Atomic size_t island_count;

static int64_t signed_field(Instruction instruction, int low, int width)
{
    return (int64_t)((uint64_t)instruction << (64 - low - width)) >> (64 - width);
}

static Instruction branch(Instruction kind, const Instruction *from, const void *to)
{
    return kind | (Instruction)(((uintptr_t)to - (uintptr_t)from) / sizeof *from & 0x3ffffff);
}

static void synchronize(void *code, size_t size)
{
    __builtin___clear_cache(code, (char *)code + size);
}

/* x16 is free between functions, and a landing pad for calls accepts a jump through it. */
static void write_long_jump(Instruction *at, const void *to)
{
    at[0] = LOAD_X16_FROM_8_ON;
    at[1] = JUMP_TO_X16;
    memcpy(at + 2, &to, sizeof to);
}

bool arch_patch_write_jump(uint8_t *from, const void *to)
{
    *(Instruction *)from = BTI_C;
    write_long_jump((Instruction *)from + 1, to);
    return true;
}

bool arch_has_breakpoint(Code code)
{
    for (const Instruction *at = (Instruction *)code.start; at < (Instruction *)code.end; at++)
        if ((*at & 0xffe0001f) == 0xd4200000)
            return true;
    return false;
}

void arch_instruction_write(Instruction *at, Instruction instruction)
{
    *(volatile Instruction *)at = instruction;
    synchronize(at, sizeof *at);
}

static bool sets_number(Instruction instruction)
{
    return (instruction & 0x7fe0001f) == (0x52800000 | NUMBER_REGISTER);
}

/* Loosely: most instructions name their result in the lowest field, and `ldp` a second above. */
static bool may_set_number(Instruction instruction)
{
    return (instruction & 31) == NUMBER_REGISTER || ((instruction & 0x3e400000) == 0x28400000 &&
                                                     (instruction >> 10 & 31) == NUMBER_REGISTER);
}

static bool loads_literal(const Instruction *load, const Instruction *word)
{
    if ((*load & 0x3b000000) != 0x18000000)
        return false;
    unsigned kind = *load >> 30, length = *load & 1 << 26 ? 1 << kind : kind == 1 ? 2 : 1;
    return (size_t)(word - load - signed_field(*load, 5, 19)) < length;
}

/* Linux ignores the immediate, but one word of random data in 65,536 has some immediate. */
bool arch_is_call(const Instruction *at, Code code, bool is_doubtful)
{
    size_t before = at - (const Instruction *)code.start;
    bool has_number = false, may_have_number = false;
    for (size_t back = 1; back <= before && back <= NUMBER_WINDOW; back++) {
        has_number |= sets_number(*(at - back));
        may_have_number |= may_set_number(*(at - back));
    }
    if (!has_number && (*at != SVC || (is_doubtful && !may_have_number)))
        return false;
    /* A pool of constants follows the code that loads them, which never ends in a `mov x8`. */
    if (before && sets_number(at[-1]))
        return true;
    for (size_t back = 1; back <= before && back <= LITERAL_WINDOW; back++)
        if (loads_literal(at - back, at))
            return false;
    return true;
}

bool arch_island_reaches(const Stub *island, const Instruction *site)
{
    intptr_t distance = (intptr_t)island - (intptr_t)site;
    return distance > -BRANCH_REACH + ISLAND_SIZE && distance < BRANCH_REACH - ISLAND_SIZE;
}

bool arch_island_open(Stub *island)
{
    size_t index = 0;
    while (index < island_count && islands[index])
        index++;
    if (index == ISLANDS_MAX)
        return false;
    write_long_jump(island->code, arch_gate_entry);
    synchronize(island, sizeof *island);
    islands[index] = island;
    if (index == island_count)
        island_count++;
    return true;
}

void arch_island_close(const Stub *island)
{
    for (size_t index = 0; index < island_count; index++)
        if (islands[index] == island)
            islands[index] = NULL;
}

const Stub *arch_stub_around(uintptr_t address)
{
    if (address - (uintptr_t)&arch_handler_stub < sizeof(Stub))
        return &arch_handler_stub;
    for (size_t index = 0; index < island_count; index++) {
        const Stub *island = islands[index];
        if (island && address - (uintptr_t)island < ISLAND_STUBS * sizeof(Stub))
            return island + (address - (uintptr_t)island) / sizeof(Stub);
    }
    return NULL;
}

uintptr_t arch_stub_resume(const Stub *stub)
{
    const Instruction *jump = &stub->code[STUB_RESUME / sizeof *jump];
    return stub->code[0] == SPILL ? (uintptr_t)(jump + signed_field(*jump, 0, 26)) : 0;
}

void arch_stub_write(Stub *stub, const Stub *island, const Instruction *site, bool is_frugal)
{
    const Instruction *at = stub->code;
    *stub = (Stub){{SPILL, branch(BRANCH_AND_LINK, at + 1, island), UNSPILL,
                    branch(BRANCH, at + 3, site + 1), UNSPILL, SVC,
                    branch(BRANCH, at + 6, site + 1), UNSPILL, TRAP_INSTRUCTION, is_frugal}};
    synchronize(stub, sizeof *stub);
}

Instruction arch_stub_entry(const Stub *stub, const Instruction *site)
{
    return stub ? branch(BRANCH, site, stub) : TRAP_INSTRUCTION;
}

static bool signs(Instruction instruction)
{
    return instruction == PACIASP || instruction == PACIBSP;
}

/* Branches, system instructions, and whatever forms an address from the PC. */
static bool depends_on_place(Instruction instruction)
{
    return (instruction & 0x1c000000) == 0x14000000 || (instruction & 0x1f000000) == 0x10000000 ||
           (instruction & 0x3b000000) == 0x18000000;
}

/* A landing pad stays, so that the function can still be called through a pointer. */
Instruction *arch_detour_site(Instruction *function)
{
    Instruction *site = function + (signs(*function) || *function == BTI_C || *function == BTI_JC);
    return depends_on_place(*site) ? NULL : site;
}

/* If the pad signs the return address, the way out undoes that, and the way back does it again. */
void *arch_detour_write(Stub *stub, Instruction *function, const void *replacement)
{
    const Instruction *site = arch_detour_site(function);
    Instruction *original = stub->code + 1 + LONG_JUMP_LENGTH;
    stub->code[0] = signs(*function) ? *function | SIGN_TO_AUTHENTICATE : NOP;
    write_long_jump(stub->code + 1, replacement);
    original[0] = signs(*function) ? *function : NOP;
    original[1] = *site;
    original[2] = branch(BRANCH, original + 2, site + 1);
    synchronize(stub, sizeof *stub);
    return original;
}

bool arch_stub_is_detour(const Stub *stub)
{
    return stub->code[1] == LOAD_X16_FROM_8_ON;
}

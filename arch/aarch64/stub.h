/* Stubs, which lead from a replaced `svc` to the gate, and the islands that hold them. A branch
 * reaches 128 MiB, so islands lie near the code. The caller keeps writers apart. */
#pragma once

#include "arch/patch.h"

typedef uint32_t Instruction;

typedef struct Stub {
    Instruction code[STUB_SIZE / sizeof(Instruction)];
} Stub;

/* An island is whole pages of any size. Its first Stub is a long jump that the others share. */
enum { ISLAND_SIZE = 1 << 16, ISLAND_STUBS = ISLAND_SIZE / sizeof(Stub), BRANCH_REACH = 1 << 27 };

static inline bool arch_is_svc(Instruction instruction)
{
    return (instruction & 0xffe0001f) == 0xd4000001;
}

/* Whether the word at `at`, which looks like an `svc`, is one as far as the code around it shows.
 * If `is_doubtful`, something just before it must set the call's number. */
bool arch_is_call(const Instruction *at, Code code, bool is_doubtful);

bool arch_island_reaches(const Stub *island, const Instruction *site);

/* Writes the long jump, and tells signal handlers of the island. Fails if there are too many. */
bool arch_island_open(Stub *island);
void arch_island_close(const Stub *island);

/* The Stub that holds `address`, or NULL. Callable in a handler. */
const Stub *arch_stub_around(uintptr_t address);

/* Where the program goes on after this Stub's call; 0 if it is no call's. */
uintptr_t arch_stub_resume(const Stub *stub);

/* The gate declines the calls of a frugal Stub, and so takes none of the stack for them. */
void arch_stub_write(Stub *stub, const Stub *island, const Instruction *site, bool is_frugal);

/* What takes the place of the `svc` at `site`. Without a stub it is a trap. */
Instruction arch_stub_entry(const Stub *stub, const Instruction *site);

/* The instruction that a detour of `function` replaces, or NULL if it cannot be moved. */
Instruction *arch_detour_site(Instruction *function);

/* Writes a Stub that leads to `replacement`. Returns a way to call the function as it was. */
void *arch_detour_write(Stub *stub, Instruction *function, const void *replacement);

/* Such a Stub does not lead to the gate, so it counts as the program's code. */
bool arch_stub_is_detour(const Stub *stub);

/* Replaces one instruction, which other threads may be running. */
void arch_instruction_write(Instruction *at, Instruction instruction);

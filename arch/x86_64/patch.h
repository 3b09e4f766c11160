/* Rewriting `syscall` sites to jump to the gate. For a single-threaded process only. */
#pragma once

#include "arch/patch.h"

typedef struct Site {
    uint8_t *start;          /* The instructions from here to `call` move to the stub. */
    uint8_t *call;           /* The `syscall` instruction. */
    uint64_t rip_relative;   /* Bit n: a displacement at start + n. */
    bool spans_instructions; /* The jump covers the start of a second one. */
} Site;

enum { ARCH_STUB_MAX = 64 };

/* Loads and unloads the instruction decoder, which planning needs. Returns 0 or minus an error. */
long arch_decoder_open(void);
void arch_decoder_close(void);

/* Some `syscall`s before which there is no safe place for a jump. late.h may find one. */
typedef struct Leftovers {
    size_t count;
    uint8_t *calls[32];
} Leftovers;

/* Lists the sites in `text` that are safe to patch. */
size_t arch_patch_plan(Code text, FunctionFinder *find, const void *table, Site *sites,
                       size_t capacity, Leftovers *leftovers);

/* Writes a stub for `site` that ends at `entry`. Returns its size, or 0 if out of reach. */
size_t arch_patch_write_stub(const Site *site, uint8_t *stub, const void *entry);

/* For a jump at the very start of `function`: finds the instructions that it covers, up to
 * Site.call, and writes a copy of them that goes on into the rest. Both fail with 0. */
bool arch_patch_plan_detour(Code function, Site *site);
size_t arch_patch_write_trampoline(const Site *site, uint8_t *stub);

/* Room for stubs, in whole pages. arch_interrupted() counts it as part of weft. */
Code arch_stub_space(void);

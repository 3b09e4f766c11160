#include "arch/x86_64/late.h"

#include <string.h>

#include "arch/x86_64/decode.h"
#include "arch/x86_64/stub.h"

enum { SHORT_JUMP_SIZE = 2, RETURN = 0xc3, NOP = 0x90, BREAKPOINT = 0xcc };
enum { RUN_MAX = 8, MOVED_MAX = 64, INSTRUCTION_MAX = 15 };
enum { FUNCTION_ALIGNMENT = 16 };

/* What one pass over a function finds. */
typedef struct Sweep {
    uint8_t *call;
    uint8_t *starts[RUN_MAX]; /* Of the instructions just before it, the nearest last. */
    unsigned count;
    bool has_call;
    uint8_t *last_entry; /* The last place up to the call where a jump lands. */
    Code island;
} Sweep;

static bool is_long_nop(const uint8_t *at)
{
    while (*at == 0x66 || *at == 0x2e)
        at++;
    return at[0] == 0x0f && at[1] == 0x1f;
}

/* Any instruction that may be moved has the island in reach. */
static void offer_island(Sweep *sweep, Code padding)
{
    ptrdiff_t distance = padding.start - sweep->call;
    if (padding.end - padding.start >= ARCH_JUMP_SIZE && distance >= INT8_MIN &&
        distance <= INT8_MAX - INSTRUCTION_MAX && !sweep->island.start)
        sweep->island = padding;
}

/* What a linker or an assembler puts between a function's end and the next block. */
static void offer_gap(Sweep *sweep, uint8_t *start, FunctionFinder *find, const void *table)
{
    Instruction instruction;
    Code other, gap = {start, start + (-(uintptr_t)start & (FUNCTION_ALIGNMENT - 1))};
    if (gap.end - gap.start < ARCH_JUMP_SIZE || find(table, gap.start, &other) ||
        find(table, gap.end - 1, &other))
        return;
    uint8_t *at = start;
    while (at < gap.end && *at == BREAKPOINT)
        at++;
    if (at == gap.end)
        offer_island(sweep, gap);
    else if (is_long_nop(start) && decode_roughly(start, gap.end, &instruction))
        offer_island(sweep, (Code){start, start + instruction.length});
}

/* A debugger's breakpoint hides where the next instruction starts. The same byte may also pad a
 * return, but then nothing jumps to it. */
static bool sweep_function(Sweep *sweep, Code function, FunctionFinder *find, const void *table)
{
    Instruction instruction;
    bool is_dead = false;
    for (uint8_t *at = function.start; at < function.end; at += instruction.length) {
        if ((*at == BREAKPOINT && !is_dead) || !decode_roughly(at, function.end, &instruction))
            return sweep->has_call;
        if (code_holds(function, instruction.target) && *instruction.target == BREAKPOINT)
            return false;
        uint8_t *next = at + instruction.length;
        sweep->has_call |= at == sweep->call;
        if (at < sweep->call && code_holds(function, sweep->call))
            sweep->starts[sweep->count++ % RUN_MAX] = at;
        if (instruction.target > sweep->last_entry && instruction.target <= sweep->call)
            sweep->last_entry = instruction.target;
        /* A nop of five bytes may be a tracer's patch site, which a jump table can lead to. */
        if (is_dead && is_long_nop(at) && instruction.length > ARCH_JUMP_SIZE &&
            (uintptr_t)next % sizeof(uint64_t) == 0)
            offer_island(sweep, (Code){at, next});
        is_dead = *at == RETURN || *at == BREAKPOINT || instruction.kind == INSTRUCTION_JUMP ||
                  instruction.kind == INSTRUCTION_INDIRECT_JUMP;
    }
    if (is_dead)
        offer_gap(sweep, function.end, find, table);
    return sweep->has_call;
}

/* Only a store within one cache line is fetched whole or not at all. */
static bool straddles(const uint8_t *at)
{
    return (uintptr_t)at % ARCH_CACHE_LINE == ARCH_CACHE_LINE - 1;
}

/* The nearest instruction that has room, or else the one before the call, if there is an island. */
static bool choose(const Sweep *sweep, LateSite *late)
{
    LateSite candidate = {.site = {.start = sweep->call, .call = sweep->call}};
    Site *site = &candidate.site;
    *late = (LateSite){0};
    for (unsigned back = 1; back <= sweep->count && back <= RUN_MAX; back++) {
        Instruction instruction;
        if (site->start <= sweep->last_entry ||
            !decode_instruction(sweep->starts[(sweep->count - back) % RUN_MAX], site->start,
                                &instruction) ||
            instruction.kind != INSTRUCTION_MOVABLE ||
            site->call - site->start + instruction.length > MOVED_MAX)
            break;
        site_extend(site, &instruction);
        candidate.length = instruction.length;
        if (candidate.length >= ARCH_JUMP_SIZE) {
            *late = candidate;
            break;
        }
        if (!late->length && sweep->island.start && candidate.length >= SHORT_JUMP_SIZE &&
            site->call - site->start <= INSTRUCTION_MAX) {
            *late = candidate;
            late->island = sweep->island;
        }
    }
    return late->length;
}

bool arch_late_plan(uint8_t *call, FunctionFinder *find, const void *table, LateSite *late)
{
    Sweep sweep = {.call = call};
    Code function, before;
    if (!find(table, call, &function) || !sweep_function(&sweep, function, find, table))
        return false;
    if (!sweep.island.start && call - function.start < INT8_MAX &&
        find(table, function.start - FUNCTION_ALIGNMENT, &before))
        sweep_function(&sweep, before, find, table);
    if (!choose(&sweep, late))
        return false;
    uint8_t *start = late->site.start, *island = late->island.start;
    return (!island || stub_add_place((Code){island, island + 1})) &&
           (!straddles(start) || stub_add_place((Code){start, start + 1}));
}

bool arch_late_add_space(Code space)
{
    return stub_add_place(space);
}

bool arch_late_reaches(const LateSite *late, Code space)
{
    const intptr_t reach = INT32_MAX - ARCH_PAGE, call = (intptr_t)late->site.call;
    return (intptr_t)space.end - call < reach && call - (intptr_t)space.start < reach;
}

size_t arch_late_write_stub(const LateSite *late, uint8_t *stub)
{
    static const uint8_t far_jump[] = {0xff, 0x25, 0, 0, 0, 0};
    void (*entry)(void) = arch_late_entry;
    uint8_t *at = stub_write_head(&late->site, stub, late->site.call + ARCH_SYSCALL_SIZE, true);
    if (!at || arch_patch_write_jump(at, entry))
        return at ? at + ARCH_JUMP_SIZE - stub : 0;
    memcpy(at, far_jump, sizeof far_jump);
    memcpy(at + sizeof far_jump, &entry, sizeof entry);
    return at + sizeof far_jump + sizeof entry - stub;
}

/* Nops follow the jump, so that the function can still be decoded. */
static void encode_jump(uint8_t *bytes, Code place, const uint8_t *to)
{
    bool is_short = place.end - place.start < ARCH_JUMP_SIZE;
    int32_t offset = (int32_t)(to - place.start - (is_short ? SHORT_JUMP_SIZE : ARCH_JUMP_SIZE));
    memset(bytes, NOP, place.end - place.start);
    bytes[0] = is_short ? OPCODE_SHORT_JUMP : OPCODE_JUMP;
    memcpy(bytes + 1, &offset, is_short ? 1 : sizeof offset);
}

static void store_head(uint8_t *at, const uint8_t *bytes, size_t size)
{
    if (size == 1)
        *(volatile uint8_t *)at = *bytes;
    else
        __asm__ volatile("movw %1, (%0)"
                         :
                         : "r"(at), "r"((uint16_t)(bytes[0] | bytes[1] << 8))
                         : "memory");
}

/* The head of the instruction changes first and last, and in between holds threads back: as a jump
 * to itself or, where only one byte can change at once, as a fault that arch_fault_recover retries.
 */
void arch_late_divert(const LateSite *late, const uint8_t *stub, void (*barrier)(void *), void *arg)
{
    uint8_t *at = late->site.start, bytes[INSTRUCTION_MAX];
    size_t head = straddles(at) ? 1 : SHORT_JUMP_SIZE;
    const uint8_t hold[] = {head == 1 ? OPCODE_INVALID : OPCODE_SHORT_JUMP,
                            (uint8_t)-SHORT_JUMP_SIZE};
    if (late->island.start)
        encode_jump(late->island.start, late->island, stub);
    encode_jump(bytes, (Code){at, at + late->length},
                late->island.start ? late->island.start : stub);
    store_head(at, hold, head);
    barrier(arg);
    memcpy(at + head, bytes + head, late->length - head);
    barrier(arg);
    store_head(at, bytes, head);
}

static void await_nobody(void *unused)
{
    (void)unused;
}

size_t arch_late_patch_early(const LateSite *late, uint8_t *stub, const void *entry)
{
    uint8_t *at = stub_write_head(&late->site, stub, late->site.call + ARCH_SYSCALL_SIZE, false);
    if (!at || !arch_patch_write_jump(at, entry) || !arch_late_reaches(late, (Code){stub, at}))
        return 0;
    arch_late_divert(late, stub, await_nobody, NULL);
    return at + ARCH_JUMP_SIZE - stub;
}

/* Plans patches. A jump replaces five bytes shortly before a `syscall`. The `syscall` itself stays,
 * as the place where a signal sees the call and where the call restarts. */
#include <emmintrin.h>
#include <string.h>

#include "arch/x86_64/stub.h"

enum { RUN_MAX = 8, COLD_PARTS_MAX = 8, INNER_SLOTS = 1 << 18, SCAN_BLOCK = 64 };

/* A filter, by address modulo its size, for the bytes inside jumps that cover several instructions.
 */
static uint8_t is_inner[INNER_SLOTS / 8];

/* Where the instructions just before the one in hand start. */
typedef struct Run {
    uint8_t *starts[RUN_MAX];
    unsigned count;
} Run;

typedef struct Plan {
    FunctionFinder *find;
    const void *table;
    Site *sites;
    size_t count, capacity;
    Leftovers *leftovers;
} Plan;

/* One function's jumps are checked against its own sites. */
enum { FUNCTION_MAX = 1 << 15 };
typedef struct Survey {
    Code function;
    uint8_t entered[FUNCTION_MAX / 8]; /* Bit n: something jumps to function.start + n. */
    uint8_t starts[FUNCTION_MAX / 8];  /* Bit n: an instruction starts there. */
    Code cold[COLD_PARTS_MAX];
    unsigned cold_count;
    bool entered_anywhere;
} Survey;

static bool is_syscall(const uint8_t *at)
{
    return at[0] == 0x0f && at[1] == 0x05;
}

static void mark(const Survey *survey, uint8_t *bits, const uint8_t *address)
{
    size_t n = address - survey->function.start;
    bits[n / 8] |= 1 << n % 8;
}

static bool is_marked(const Survey *survey, const uint8_t *bits, const uint8_t *address)
{
    size_t n = address - survey->function.start;
    return code_holds(survey->function, address) && bits[n / 8] & 1 << n % 8;
}

/* The compiler splits unlikely paths into another function, which may jump back anywhere. */
static void note_cold_part(const Plan *plan, Survey *survey, const uint8_t *target)
{
    for (unsigned i = 0; i < survey->cold_count; i++)
        if (code_holds(survey->cold[i], target))
            return;
    if (survey->cold_count == COLD_PARTS_MAX)
        survey->entered_anywhere = true;
    else if (plan->find(plan->table, target, &survey->cold[survey->cold_count]))
        survey->cold_count++;
}

static void note_jump(Survey *survey, const Instruction *instruction)
{
    if (instruction->kind == INSTRUCTION_INDIRECT_JUMP)
        survey->entered_anywhere = true;
    else if (code_holds(survey->function, instruction->target))
        mark(survey, survey->entered, instruction->target);
}

static void survey_cold_parts(Survey *survey)
{
    Instruction instruction;
    for (unsigned i = 0; i < survey->cold_count; i++) {
        Code part = survey->cold[i];
        for (uint8_t *at = part.start; at < part.end; at += instruction.length) {
            if (!decode_roughly(at, part.end, &instruction)) {
                survey->entered_anywhere = true;
                return;
            }
            note_jump(survey, &instruction);
        }
    }
}

/* The jump may cover the `syscall` only in `for (;;) exit();`, which no signal interrupts. */
static bool is_exit_loop(const Site *site, Code function)
{
    Instruction next;
    uint8_t *after = site->call + ARCH_SYSCALL_SIZE;
    return after - site->start >= ARCH_JUMP_SIZE &&
           decode_instruction(after, function.end, &next) && next.kind == INSTRUCTION_JUMP &&
           next.target == site->start;
}

/* Takes the shortest tail of `run` that has room for the jump, or else all that can be moved. */
static Site site_after(const Run *run, uint8_t *call, Code function)
{
    Site site = {.start = call, .call = call};
    for (unsigned back = 1; back <= run->count && back <= RUN_MAX; back++) {
        Instruction instruction;
        if (!decode_instruction(run->starts[(run->count - back) % RUN_MAX], site.start,
                                &instruction) ||
            instruction.kind != INSTRUCTION_MOVABLE)
            break;
        site_extend(&site, &instruction);
        if (call - site.start >= ARCH_JUMP_SIZE || is_exit_loop(&site, function))
            break;
    }
    return site;
}

/* Unwinders recognise `mov $15, %rax; syscall` as the end of a signal handler. */
static bool is_signal_return(const Site *site)
{
    static const uint8_t load_number[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0};
    for (size_t i = 0; i < sizeof load_number; i++)
        if (site->start[i] != load_number[i])
            return false;
    return true;
}

static bool is_safe(const Survey *survey, const Site *site)
{
    if (site->call - site->start < ARCH_JUMP_SIZE && !is_exit_loop(site, survey->function))
        return false;
    for (const uint8_t *at = site->start + 1; at < site->start + ARCH_JUMP_SIZE; at++)
        if (is_marked(survey, survey->entered, at) ||
            (survey->entered_anywhere && is_marked(survey, survey->starts, at)))
            return false;
    return true;
}

static void leave_over(Leftovers *leftovers, const Site *site)
{
    if (site->start < site->call &&
        leftovers->count < sizeof leftovers->calls / sizeof *leftovers->calls)
        leftovers->calls[leftovers->count++] = site->call;
}

static bool list_sites(Plan *plan, Survey *survey)
{
    Code function = survey->function;
    Instruction instruction;
    Run run = {.count = 0};
    for (uint8_t *at = function.start; at < function.end; at += instruction.length) {
        if (!decode_roughly(at, function.end, &instruction) ||
            instruction.kind == INSTRUCTION_SUSPECT)
            return false;
        mark(survey, survey->starts, at);
        note_jump(survey, &instruction);
        if (instruction.target && !code_holds(function, instruction.target))
            note_cold_part(plan, survey, instruction.target);
        if (instruction.kind == INSTRUCTION_SYSCALL && plan->count < plan->capacity)
            plan->sites[plan->count++] = site_after(&run, at, function);
        run.starts[run.count++ % RUN_MAX] = at;
    }
    return true;
}

static bool spans_instructions(const Survey *survey, const Site *site)
{
    for (const uint8_t *at = site->start + 1; at < site->start + ARCH_JUMP_SIZE; at++)
        if (is_marked(survey, survey->starts, at))
            return true;
    return false;
}

/* A `syscall` just past one function's end may hold the start of another. */
static bool overlaps_last(const Plan *plan, const Site *site)
{
    return plan->count && site->start < plan->sites[plan->count - 1].call + ARCH_SYSCALL_SIZE;
}

static void plan_function(Plan *plan, Code function)
{
    static Survey survey; /* The caller's stack may be small. */
    size_t first = plan->count, size = function.end - function.start;
    if (size > FUNCTION_MAX)
        return;
    memset(survey.entered, 0, (size + 7) / 8);
    memset(survey.starts, 0, (size + 7) / 8);
    survey.function = function;
    survey.cold_count = 0;
    survey.entered_anywhere = false;
    size_t listed = list_sites(plan, &survey) ? plan->count : first;
    plan->count = first;
    for (size_t i = first; i < listed; i++) {
        plan->sites[i].spans_instructions = spans_instructions(&survey, &plan->sites[i]);
        if (plan->sites[i].spans_instructions) {
            survey_cold_parts(&survey);
            survey.cold_count = 0;
        }
        if (!is_safe(&survey, &plan->sites[i]))
            leave_over(plan->leftovers, &plan->sites[i]);
        else if (!is_signal_return(&plan->sites[i]) && !overlaps_last(plan, &plan->sites[i]))
            plan->sites[plan->count++] = plan->sites[i];
    }
}

/* Bit n: the four bytes from at + n + 2 on would be the offset of a long jump or branch. */
static __attribute__((target("sse2"), noinline)) uint64_t find_long_jumps(const uint8_t *at)
{
    uint64_t found = 0;
#pragma GCC unroll 4
    for (size_t n = 0; n < SCAN_BLOCK; n += sizeof(__m128i)) {
        __m128i first = _mm_loadu_si128((const void *)(at + n));
        __m128i second = _mm_loadu_si128((const void *)(at + n + 1));
        __m128i is_branch =
            _mm_cmpeq_epi8(first, _mm_set1_epi8(0x0f)) &
            _mm_cmpeq_epi8(second & _mm_set1_epi8((char)0xf0), _mm_set1_epi8((char)0x80));
        __m128i is_jump = _mm_cmpeq_epi8(second, _mm_set1_epi8((char)0xe9));
        found |= (uint64_t)_mm_movemask_epi8(is_branch | is_jump) << n;
    }
    return found;
}

/* In fours, writing past the last, since a branch for each bit would often be mispredicted. */
static inline size_t list_bits(uint64_t bits, size_t base, uint16_t *places)
{
    size_t count = 0;
    do {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            places[count] = base + __builtin_ctzll(bits | 1UL << 63);
            count += bits != 0;
            bits &= bits - 1;
        }
    } while (bits);
    return count;
}

static __attribute__((noinline)) void drop_sites_around(Plan *plan, uintptr_t target)
{
    size_t kept = 0;
    for (const Site *site = plan->sites; site < plan->sites + plan->count; site++)
        if (!site->spans_instructions || target - (uintptr_t)site->start - 1 >= ARCH_JUMP_SIZE - 1)
            plan->sites[kept++] = *site;
    plan->count = kept;
}

static inline void drop_if_entered(Plan *plan, const uint8_t *offset_at)
{
    int32_t offset;
    memcpy(&offset, offset_at, sizeof offset);
    uintptr_t target = (uintptr_t)offset_at + sizeof offset + offset;
    if (is_inner[target % INNER_SLOTS / 8] >> target % 8 & 1)
        drop_sites_around(plan, target);
}

/* Nothing in a cold part says which function jumps into it. So drop each site whose jump any bytes
 * in `text` would land inside, if they were a long jump. */
static void drop_entered(Plan *plan, Code text)
{
    enum { REACH = SCAN_BLOCK + 1 + sizeof(int32_t), BATCH = 256 };
    const uint8_t *at = text.start;
    memset(is_inner, 0, sizeof is_inner);
    for (const Site *site = plan->sites; site < plan->sites + plan->count; site++)
        for (uintptr_t byte = (uintptr_t)site->start + 1;
             site->spans_instructions && byte < (uintptr_t)site->start + ARCH_JUMP_SIZE; byte++)
            is_inner[byte % INNER_SLOTS / 8] |= 1 << byte % 8;
    if (text.end - at >= ARCH_JUMP_SIZE && *at == 0xe9)
        drop_if_entered(plan, at + 1);
    while (text.end - at >= REACH) {
        uint16_t places[BATCH + SCAN_BLOCK];
        size_t count = 0, done = 0;
        for (; count < BATCH && done < UINT16_MAX - SCAN_BLOCK && text.end - at - done >= REACH;
             done += SCAN_BLOCK)
            count += list_bits(find_long_jumps(at + done), done, places + count);
        for (size_t i = 0; i < count; i++)
            drop_if_entered(plan, at + places[i] + 2);
        at += done;
    }
    for (; text.end - at >= 2 + (long)sizeof(int32_t); at++)
        if (at[1] == 0xe9 || (at[0] == 0x0f && (at[1] & 0xf0) == 0x80))
            drop_if_entered(plan, at + 2);
}

/* The first place from `at` on that holds the two bytes of a `syscall`, or NULL. */
static __attribute__((target("sse2"), noinline)) uint8_t *find_syscall(uint8_t *at,
                                                                       const uint8_t *end)
{
    for (; end - at > SCAN_BLOCK; at += SCAN_BLOCK) {
        __m128i found = _mm_setzero_si128();
#pragma GCC unroll 4
        for (size_t n = 0; n < SCAN_BLOCK; n += sizeof(__m128i))
            found |=
                _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(at + n)), _mm_set1_epi8(0x0f)) &
                _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(at + n + 1)), _mm_set1_epi8(0x05));
        if (_mm_movemask_epi8(found))
            break;
    }
    for (; end - at >= ARCH_SYSCALL_SIZE; at++)
        if (is_syscall(at))
            return at;
    return NULL;
}

size_t arch_patch_plan(Code text, FunctionFinder *find, const void *table, Site *sites,
                       size_t capacity, Leftovers *leftovers)
{
    Plan plan = {
        .find = find, .table = table, .sites = sites, .capacity = capacity, .leftovers = leftovers};
    leftovers->count = 0;
    const uint8_t *last = text.end - ARCH_SYSCALL_SIZE;
    /* Decoding is slow, so only functions that hold the two bytes are decoded. */
    for (uint8_t *at = text.start; (at = find_syscall(at + 1, text.end));) {
        Code function;
        if (!find(table, at - 1, &function) || !code_holds(text, function.start) ||
            function.end > text.end)
            continue;
        /* The unwind entries of clone and clone3 end just before their `syscall`. */
        if (function.end <= last && is_syscall(function.end))
            function.end += ARCH_SYSCALL_SIZE;
        plan_function(&plan, function);
        if (function.end > at)
            at = function.end;
    }
    drop_entered(&plan, text);
    return plan.count;
}

bool arch_patch_plan_detour(Code function, Site *site)
{
    Instruction next;
    *site = (Site){.start = function.start, .call = function.start};
    for (; site->call - site->start < ARCH_JUMP_SIZE; site->call += next.length)
        if (!decode_instruction(site->call, function.end, &next) || next.displacement_at ||
            (next.kind != INSTRUCTION_MOVABLE && next.kind != INSTRUCTION_PROLOGUE))
            return false;
    return true;
}

bool arch_has_breakpoint(Code code)
{
    return memchr(code.start, 0xcc, code.end - code.start);
}

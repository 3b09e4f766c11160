/* The planner on small functions, and its stubs when they run. */
#include "unit.h"

#include <sys/mman.h>

#include "arch/x86_64/patch.h"

#define SYSCALL "\x0f\x05"
#define RET "\xc3"
#define LOAD_GETPID "\xb8\x27\0\0\0" /* mov $39, %eax */
#define CLEAR_EAX "\x31\xc0"         /* xor %eax, %eax */
#define COPY_RCX "\x49\x89\xca"      /* mov %rcx, %r10 */

enum { CODE_AT = 16, ENTRY_AT = 1024, STUB_AT = 2048, UNPATCHED = -1 };
static uint8_t *page;
static Code functions[2];
static Site sites[4];

static void set_up(void)
{
    page = mmap(NULL, ARCH_PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
                -1, 0);
    cr_assert_neq(page, MAP_FAILED);
    cr_assert_eq(arch_decoder_open(), 0);
}

SUITE(patch, .init = set_up, .fini = arch_decoder_close);

static bool find(const void *table, const uint8_t *address, Code *function)
{
    for (const Code *code = table; code < (const Code *)table + 2; code++) {
        if (address >= code->start && address < code->end) {
            *function = *code;
            return true;
        }
    }
    return false;
}

#define LOAD(bytes) load(bytes, sizeof(bytes) - 1)
static void load(const char *bytes, size_t size)
{
    memset(page, 0, ARCH_PAGE);
    memcpy(page + CODE_AT, bytes, size);
    functions[0] = (Code){page + CODE_AT, page + CODE_AT + size};
}

static Leftovers leftovers;

static size_t plan(size_t capacity)
{
    return arch_patch_plan((Code){page, page + ENTRY_AT}, find, functions, sites, capacity,
                           &leftovers);
}

/* Where in the function its only patch starts. */
#define START_IN(bytes) (LOAD(bytes), planned_start())
static long planned_start(void)
{
    return plan(1) ? sites[0].start - functions[0].start : UNPATCHED;
}

Test(patch, moves_as_few_instructions_as_make_room)
{
    cr_assert_eq(START_IN(LOAD_GETPID SYSCALL RET), 0);
    cr_assert_eq(START_IN(COPY_RCX LOAD_GETPID SYSCALL RET), 3);
    cr_assert_eq(START_IN(LOAD_GETPID COPY_RCX CLEAR_EAX SYSCALL RET), 5);
    cr_assert_eq(sites[0].call, functions[0].start + 10);
    cr_assert_eq(START_IN(CLEAR_EAX SYSCALL RET), UNPATCHED);
}

Test(patch, leaves_over_a_site_that_has_too_little_room)
{
    cr_assert_eq(START_IN(CLEAR_EAX SYSCALL RET), UNPATCHED);
    cr_assert_eq(leftovers.count, 1);
    cr_assert_eq(leftovers.calls[0], functions[0].start + 2);
    cr_assert_eq(START_IN(LOAD_GETPID SYSCALL RET), 0);
    cr_assert_eq(leftovers.count, 0);
}

Test(patch, takes_no_padding_that_could_be_an_island)
{
    cr_assert_eq(START_IN("\xeb\x06\x66\x0f\x1f\x44\0\0" CLEAR_EAX SYSCALL RET), UNPATCHED);
}

Test(patch, moves_nothing_that_may_fault_or_branch)
{
    cr_assert_eq(START_IN("\x48\x8b\x3f" CLEAR_EAX SYSCALL RET), UNPATCHED);         /* (%rdi) */
    cr_assert_eq(START_IN("\x48\x8b\x3c\x24" CLEAR_EAX SYSCALL RET), 0);             /* (%rsp) */
    cr_assert_eq(START_IN("\x49\x8b\x3c\x24" CLEAR_EAX SYSCALL RET), UNPATCHED);     /* (%r12) */
    cr_assert_eq(START_IN(LOAD_GETPID "\x74\x04" CLEAR_EAX SYSCALL RET), UNPATCHED); /* je */
}

Test(patch, covers_no_target_of_a_jump)
{
    cr_assert_eq(START_IN("\x74\x00" COPY_RCX CLEAR_EAX SYSCALL RET), 2);
    cr_assert_eq(START_IN("\x74\x03" COPY_RCX CLEAR_EAX SYSCALL RET), UNPATCHED);
    cr_assert_eq(START_IN(COPY_RCX CLEAR_EAX SYSCALL "\x75\xfa" RET), UNPATCHED);
}

Test(patch, indirect_jump_may_reach_any_instruction)
{
    cr_assert_eq(START_IN(COPY_RCX CLEAR_EAX SYSCALL "\xff\xe0"), UNPATCHED);
    cr_assert_eq(START_IN(LOAD_GETPID SYSCALL "\xff\xe0"), 0);
}

Test(patch, sees_jumps_back_from_a_cold_part)
{
    LOAD("\x74\x08" COPY_RCX CLEAR_EAX SYSCALL RET "\xeb\xf9");
    functions[1] = (Code){functions[0].end - 2, functions[0].end};
    functions[0].end -= 2;
    cr_assert_eq(planned_start(), UNPATCHED);
    functions[1].start[1] -= 3; /* now to the first of the moved instructions */
    cr_assert_eq(planned_start(), 2);
}

Test(patch, leaves_what_is_in_doubt)
{
    cr_assert_eq(START_IN(LOAD_GETPID "\xb8" SYSCALL "\0\0" RET), UNPATCHED); /* an operand */
    cr_assert_eq(START_IN("\xcc" LOAD_GETPID SYSCALL RET), UNPATCHED);        /* a breakpoint */
    cr_assert_eq(START_IN(LOAD_GETPID SYSCALL RET "\x06"), UNPATCHED);        /* no instruction */
    LOAD(LOAD_GETPID SYSCALL RET);
    functions[0] = (Code){0};
    cr_assert_eq(plan(1), 0);
}

Test(patch, leaves_the_signal_return_for_unwinders)
{
    cr_assert_eq(START_IN("\x48\xc7\xc0\x0f\0\0\0" SYSCALL), UNPATCHED);
}

Test(patch, finds_a_call_just_past_its_unwind_entry)
{
    LOAD(LOAD_GETPID SYSCALL RET);
    functions[0].end -= 3;
    cr_assert_eq(planned_start(), 0);
}

Test(patch, lists_no_more_than_fit)
{
    LOAD(LOAD_GETPID SYSCALL LOAD_GETPID SYSCALL LOAD_GETPID SYSCALL RET);
    cr_assert_eq(plan(2), 2);
    cr_assert_null(sites[2].call);
    cr_assert_eq(plan(4), 3);
}

/* Patches the function to reach `entry` in place of the gate, and calls it. */
#define RUN_PATCHED(entry) run_patched(entry, sizeof(entry) - 1)
static long run_patched(const char *entry, size_t size)
{
    memcpy(page + ENTRY_AT, entry, size);
    cr_assert_eq(plan(1), 1);
    size_t stub_size = arch_patch_write_stub(&sites[0], page + STUB_AT, page + ENTRY_AT);
    cr_assert(stub_size > 0 && stub_size <= ARCH_STUB_MAX);
    cr_assert(arch_patch_write_jump(sites[0].start, page + STUB_AT));
    return ((long (*)(void))functions[0].start)();
}

#define NEGATE_AND_RESUME "\x48\xf7\xd8\xff\xe1" /* neg %rax; jmp *%rcx */

Test(patch, stub_runs_the_moved_code_and_resumes_after_the_call)
{
    LOAD(LOAD_GETPID SYSCALL RET);
    cr_assert_eq(RUN_PATCHED(NEGATE_AND_RESUME), -39);
    cr_assert_arr_eq(sites[0].call, SYSCALL, 2);
}

Test(patch, stub_keeps_a_rip_relative_address)
{
    LOAD("\x48\x8d\x05\x00\x01\0\0" COPY_RCX SYSCALL RET); /* lea 256(%rip), %rax */
    cr_assert_eq(-RUN_PATCHED(NEGATE_AND_RESUME), (long)functions[0].start + 7 + 256);
}

Test(patch, exit_loop_is_covered_and_its_stub_has_the_call)
{
    LOAD("\x31\xff\x89\xd0" SYSCALL "\xeb\xf8");
    const char *resume = (const char *)RUN_PATCHED("\x48\x89\xc8" RET); /* mov %rcx, %rax */
    cr_assert_gt(resume, (const char *)page + STUB_AT);
    cr_assert_arr_eq(resume - 2, SYSCALL, 2);
}

Test(patch, target_out_of_reach_is_refused)
{
    const void *far = (const void *)((uintptr_t)page + (1UL << 32));
    cr_assert_eq(START_IN(LOAD_GETPID SYSCALL RET), 0);
    cr_assert_eq(arch_patch_write_stub(&sites[0], page + STUB_AT, far), 0);
    cr_assert_not(arch_patch_write_jump(sites[0].start, far));
    cr_assert_arr_eq(sites[0].start, LOAD_GETPID, ARCH_JUMP_SIZE);
}

#define PUSH_RBX "\x53"
#define POP_RBX "\x5b"
#define ENDBR64 "\xf3\x0f\x1e\xfa"

/* How many bytes a detour of the function would move. */
#define DETOUR_OF(bytes) (LOAD(bytes), planned_detour())
static long planned_detour(void)
{
    if (!arch_patch_plan_detour(functions[0], &sites[0]))
        return UNPATCHED;
    cr_assert_eq(sites[0].start, functions[0].start);
    return sites[0].call - sites[0].start;
}

Test(patch, detour_moves_whole_instructions_of_a_prologue)
{
    cr_assert_eq(DETOUR_OF(LOAD_GETPID RET), 5);
    cr_assert_eq(DETOUR_OF(ENDBR64 PUSH_RBX POP_RBX RET), 5);
    cr_assert_eq(DETOUR_OF(PUSH_RBX COPY_RCX LOAD_GETPID POP_RBX RET), 9);
    cr_assert_eq(DETOUR_OF("\x8b\x47\x20\xc1\xe8\x03" RET), 6); /* mov 32(%rdi), %eax; shr */
}

Test(patch, detour_moves_nothing_that_depends_on_its_address)
{
    cr_assert_eq(DETOUR_OF("\x48\x8d\x05\0\0\0\0" RET), UNPATCHED);        /* lea 0(%rip), %rax */
    cr_assert_eq(DETOUR_OF("\xff\x35\0\0\0\0" RET), UNPATCHED);            /* push 0(%rip) */
    cr_assert_eq(DETOUR_OF("\x80\x3d\0\0\0\0\0" RET), UNPATCHED);          /* cmpb $0, 0(%rip) */
    cr_assert_eq(DETOUR_OF(CLEAR_EAX "\x74\x03" COPY_RCX RET), UNPATCHED); /* je */
    cr_assert_eq(DETOUR_OF("\xe8\0\0\0\0" RET), UNPATCHED);                /* call */
    cr_assert_eq(DETOUR_OF("\xe9\0\0\0\0" RET), UNPATCHED);                /* another's detour */
}

Test(patch, detour_leaves_what_is_short_or_in_doubt)
{
    cr_assert_eq(DETOUR_OF(CLEAR_EAX RET LOAD_GETPID), UNPATCHED);
    cr_assert_eq(DETOUR_OF(CLEAR_EAX CLEAR_EAX), UNPATCHED);
    cr_assert_eq(DETOUR_OF(CLEAR_EAX "\xb8\x27\0"), UNPATCHED);
    cr_assert_eq(DETOUR_OF("\xcc" LOAD_GETPID RET), UNPATCHED);
    cr_assert_eq(DETOUR_OF(CLEAR_EAX SYSCALL COPY_RCX RET), UNPATCHED);
}

Test(patch, trampoline_runs_the_original_of_a_detoured_function)
{
    /* mov %rdi, %rbx; lea 1(%rbx), %rax */
    cr_assert_eq(DETOUR_OF(PUSH_RBX "\x48\x89\xfb\x48\x8d\x43\x01" POP_RBX RET), 8);
    cr_assert_eq(arch_patch_write_trampoline(&sites[0], page + STUB_AT), 8 + ARCH_JUMP_SIZE);
    cr_assert_eq(page[STUB_AT + 8 + ARCH_JUMP_SIZE], 0);
    memcpy(page + ENTRY_AT, LOAD_GETPID RET, sizeof(LOAD_GETPID RET));
    cr_assert(arch_patch_write_jump(sites[0].start, page + ENTRY_AT));
    cr_assert_eq(((long (*)(long))functions[0].start)(100), 39);
    cr_assert_eq(((long (*)(long))(page + STUB_AT))(100), 101);
}

Test(patch, trampoline_out_of_reach_is_refused)
{
    size_t span = 1UL << 32;
    uint8_t *space = mmap(NULL, span + ARCH_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(space, MAP_FAILED);
    uint8_t *far = (uintptr_t)space > (uintptr_t)page ? space + span : space;
    cr_assert_eq(mprotect(far, ARCH_PAGE, PROT_READ | PROT_WRITE), 0);
    cr_assert_eq(DETOUR_OF(LOAD_GETPID RET), 5);
    cr_assert_eq(arch_patch_write_trampoline(&sites[0], far), 0);
}

/* State that only aarch64 has, and calls in the situations that its gate treats apart. */
#include "support/common.h"

#include <execinfo.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

enum { HAS_SME = 1 << 23, ZA_IS_ON = 2, ROW_MAX = 256 };

#define SMSTART_ZA ".inst 0xd503457f\n"
#define SMSTOP_ZA ".inst 0xd503447f\n"
#define LOAD_ROW ".inst 0xe1000120\n"  /* ldr za[w12, 0], [x9] */
#define STORE_ROW ".inst 0xe1200120\n" /* str za[w12, 0], [x9] */
#define MOVE_ROW(instruction, row) \
    __asm__ volatile("mov w12, #1; mov x9, %0\n" instruction : : "r"(row) : "x9", "x12", "memory")

static uint64_t matrix_mode(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, S3_3_C4_C2_2" : "=r"(mode));
    return mode;
}

static void check_matrix_is_off(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    CHECK_EQ(matrix_mode(), 0);
    reschedule();
}

static void keep_matrix(long index)
{
    unsigned char row[ROW_MAX], found[ROW_MAX];
    uint64_t pending_save;
    CHECK_EQ(matrix_mode(), 0);
    memset(row, (int)index + 1, sizeof row);
    memset(found, 0, sizeof found);
    __asm__ volatile(SMSTART_ZA "msr S3_3_C13_C0_5, %0" : : "r"(row));
    MOVE_ROW(LOAD_ROW, row);
    for (int round = 0; round < 3; round++) {
        reschedule();
        raise(SIGUSR1);
        burn(5 * MS);
    }
    CHECK_EQ(matrix_mode(), ZA_IS_ON);
    MOVE_ROW(STORE_ROW, found);
    __asm__ volatile("mrs %0, S3_3_C13_C0_5; msr S3_3_C13_C0_5, xzr\n" SMSTOP_ZA
                     : "=r"(pending_save));
    CHECK(memcmp(row, found, 16) == 0);
    CHECK_EQ(pending_save, row);
}

CASE(matrix_outlives_calls_handlers_and_preemption)
{
    require(getauxval(AT_HWCAP2) & HAS_SME, "SME");
    handle(SIGUSR1, check_matrix_is_off, 0);
    crowd_run(SEVERAL, keep_matrix);
}

/* At this length the kernel's frame outgrows its fixed part. */
CASE(longest_vectors_survive_handlers)
{
    char path[PATH_MAX];
    require(getauxval(AT_HWCAP) & HWCAP_SVE, "SVE");
    MUST(prctl(PR_SVE_SET_VL, 256 | PR_SVE_VL_INHERIT));
    snprintf(path, sizeof path, "%s", program_invocation_name);
    memcpy(strrchr(path, '/'), "/registers", sizeof "/registers");
    MUST(execl(path, path, "survive_handlers", NULL));
}

#define DIT "S3_3_C4_C2_5"
#define SSBS "S3_3_C4_C2_6"
#define READ_MODE(name)                                 \
    ({                                                  \
        uint64_t mode;                                  \
        __asm__ volatile("mrs %0, " name : "=r"(mode)); \
        mode;                                           \
    })

/* The first call is not in libc, and so is served on a borrowed stack. */
static void take_both_roads(void)
{
    inline_call(SYS_gettid, 0, 0, 0, 0);
    reschedule();
}

static void keep_timing_mode(long index)
{
    uint64_t dit = (uint64_t)(index % 2) << 24;
    __asm__ volatile("msr " DIT ", %0" : : "r"(dit));
    for (int round = 0; round < 10; round++) {
        take_both_roads();
        CHECK_EQ(READ_MODE(DIT), dit);
    }
}

CASE(data_independent_timing_outlives_calls)
{
    require(getauxval(AT_HWCAP) & HWCAP_DIT, "DIT");
    crowd_run(SEVERAL, keep_timing_mode);
}

static void keep_store_bypass(long expected)
{
    take_both_roads();
    CHECK_EQ(READ_MODE(SSBS), expected);
}

CASE(store_bypass_outlives_calls)
{
    require(getauxval(AT_HWCAP) & HWCAP_SSBS, "SSBS");
    thread_run(keep_store_bypass, (long)READ_MODE(SSBS));
}

static void call_without_a_stack(long index UNUSED)
{
    register long x0 __asm__("x0");
    __asm__ volatile("mov x9, sp; mov x0, #0; mov sp, x0; mov x8, %1; svc #0; mov sp, x9"
                     : "=r"(x0)
                     : "i"(SYS_gettid)
                     : "x8", "x9");
    long id = x0;
    CHECK_EQ(id, gettid());
}

CASE(call_needs_no_stack)
{
    thread_run(call_without_a_stack, 0);
}

static void *expected_caller;

static void find_caller(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    void *frames[32];
    int count = backtrace(frames, COUNT_OF(frames));
    while (count && frames[count - 1] != expected_caller)
        count--;
    CHECK(count);
}

static __attribute__((noinline)) void signal_self(long index UNUSED)
{
    expected_caller = __builtin_return_address(0);
    CHECK_EQ(raise(SIGUSR1), 0);
}

/* A child has the patches, but the kernel's own signal frames. */
CASE(handlers_unwind_through_a_call_even_in_a_child)
{
    handle(SIGUSR1, find_caller, 0);
    thread_run(signal_self, 0);
    child_join(child_start(signal_self, 0));
}

static atomic_long id_of_sharer, may_end;

static int share_tls(void *unused UNUSED)
{
    id_of_sharer = inline_call(SYS_gettid, 0, 0, 0, 0);
    while (!may_end) {
        inline_call(SYS_nanosleep, (long)&(struct timespec){0, MS}, 0, 0, 0);
        CHECK_EQ(inline_call(SYS_gettid, 0, 0, 0, 0), id_of_sharer);
    }
    return 0;
}

static void run_beside_sharer(long flags)
{
    static _Alignas(16) char stack[256 * KIB];
    static atomic_int is_alive;
    pid_t own_id = gettid();
    id_of_sharer = may_end = 0;
    is_alive = 1;
    pid_t id = MUST(clone(share_tls, stack + sizeof stack, (int)flags | CLONE_CHILD_CLEARTID, NULL,
                          NULL, NULL, &is_alive));
    for (int round = 0; round < 50 || !id_of_sharer; round++) {
        reschedule();
        CHECK_EQ(gettid(), own_id);
    }
    CHECK_EQ(id_of_sharer, id);
    may_end = 1;
    AWAIT(!is_alive);
    if (flags & CLONE_THREAD)
        check_thread_id(id);
    else
        child_join(id);
}

/* weft finds a kernel thread through the TLS, which these two then have in common. */
CASE(raw_clone_may_share_the_tls)
{
    thread_run(run_beside_sharer, CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD);
    thread_run(run_beside_sharer, CLONE_VM | SIGCHLD);
}

SCENARIO(tagged_addresses)
{
    require(!prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0), "tagged addresses");
    make_first_thread();
}

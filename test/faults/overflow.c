/* Threads with adjacent stacks run off their ends, wherever in weft or the program that may be. The
 * fault must lie in the thread's own guard, and leave every other stack as it was. */
#include "test/programs/support/common.h"

#include <setjmp.h>

enum { THREADS = 32, ROUNDS = 3, MARKS = 128 };

static __thread sigjmp_buf escape;
static __thread char *bottom;
static pthread_barrier_t barrier;

static void on_overflow(int signal UNUSED, siginfo_t *info, void *context UNUSED)
{
    CHECK_LT(info->si_addr, bottom);
    CHECK_GE(info->si_addr, bottom - PAGE);
    siglongjmp(escape, 1);
}

static void do_little(void)
{
}

static void make_a_call(void)
{
    getppid();
}

static void make_a_trapped_call(void)
{
    inline_call(SYS_getppid, 0, 0, 0, 0);
}

static void switch_away(void)
{
    sched_yield();
}

static void wait_in_poll(void)
{
    ppoll(&(struct pollfd){.fd = -1}, 1, &(struct timespec){0, 1}, NULL);
}

static void descend(void (*step)(void), long frame_size)
{
    for (;;) {
        *(volatile char *)__builtin_alloca(frame_size) = 1;
        step();
    }
}

static void overflow(long index)
{
    static void (*const steps[])(void) = {do_little, make_a_call, make_a_trapped_call, switch_away,
                                          wait_in_poll};
    static char alternates[THREADS][64 * KIB];
    volatile long marks[MARKS];
    pthread_attr_t attributes;
    size_t size;
    CHECK_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    pthread_attr_getstack(&attributes, (void **)&bottom, &size);
    pthread_attr_destroy(&attributes);
    MUST(sigaltstack(&(stack_t){.ss_sp = alternates[index], .ss_size = sizeof *alternates}, NULL));
    for (int i = 0; i < MARKS; i++)
        marks[i] = index;
    steps[index % COUNT_OF(steps)](); /* The loader needs much stack to bind a symbol. */
    pthread_barrier_wait(&barrier);
    if (!sigsetjmp(escape, true))
        descend(steps[index % COUNT_OF(steps)], 16 + 24 * index);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < MARKS; i++)
        CHECK_EQ(marks[i], index);
}

/* Later rounds reuse stacks: from weft's pool, if a tunable has shrunk glibc's own cache. */
static void overflow_stacks(long size)
{
    pthread_t threads[THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, size);
    pthread_barrier_init(&barrier, NULL, THREADS);
    handle(SIGSEGV, on_overflow, SA_ONSTACK);
    for (int round = 0; round < ROUNDS; round++) {
        for (long i = 0; i < THREADS; i++)
            threads[i] = thread_start_with(&attributes, overflow, i);
        for (long i = 0; i < THREADS; i++)
            thread_join(threads[i]);
    }
}

SCENARIO(overflow)
{
    overflow_stacks(64 * KIB);
}

/* The kernel refuses guard markers in locked memory. */
SCENARIO(overflow_in_locked_memory)
{
    make_first_thread();
    MUST(mlockall(MCL_FUTURE | MCL_ONFAULT));
    overflow_stacks(32 * KIB);
}

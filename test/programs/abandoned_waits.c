/* Waits on a condition, to which a signal handler never returns. */
#include "support/common.h"

#include <linux/futex.h>
#include <setjmp.h>
#include <ucontext.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static long waiters;
static bool is_over;

static void exit_raw(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    syscall(SYS_exit, 0);
}

static void wait_until_over(long index UNUSED)
{
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    for (waiters++; !is_over;)
        CHECK_EQ(pthread_cond_wait(&condition, &mutex), 0);
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
}

static long count_waiters(void)
{
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    long count = waiters;
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    return count;
}

CASE(exit_from_a_handler_leaves_no_waiter_on_the_stack)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK;
    char *stack = MUST(mmap(NULL, MIB, PROT_READ | PROT_WRITE, flags, -1, 0));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, MIB);
    handle(SIGUSR1, exit_raw, 0);

    pthread_t survivor = thread_start(wait_until_over, 0);
    AWAIT(count_waiters() == 1);
    pthread_t victim = thread_start_with(&attributes, wait_until_over, 0);
    AWAIT(count_waiters() == 2);
    CHECK_EQ(pthread_kill(victim, SIGUSR1), 0);
    thread_join(victim);
    MUST(mprotect(stack, MIB, PROT_NONE));

    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    is_over = true;
    CHECK_EQ(pthread_cond_broadcast(&condition), 0);
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    thread_join(survivor);
}

static ucontext_t refuge;
static sigjmp_buf landing;
static atomic_bool has_left;

static void switch_away(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    setcontext(&refuge);
}

static void wait_in_coroutine(void)
{
    wait_until_over(0);
}

/* glibc still has the wait's cleanup handler, which only cancellation and longjmp would run. */
static void leave_by_setcontext(long index UNUSED)
{
    ucontext_t coroutine;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    MUST(getcontext(&coroutine));
    coroutine.uc_stack.ss_sp = MUST(mmap(NULL, MIB, PROT_READ | PROT_WRITE, flags, -1, 0));
    coroutine.uc_stack.ss_size = MIB;
    makecontext(&coroutine, wait_in_coroutine, 0);
    MUST(swapcontext(&refuge, &coroutine));
    MUST(mprotect(coroutine.uc_stack.ss_sp, MIB, PROT_NONE));
    has_left = true;
    for (;;)
        pause();
}

static void signal_and_join(pthread_t waiter)
{
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    is_over = true;
    CHECK_EQ(pthread_cond_signal(&condition), 0);
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    thread_join(waiter);
}

static void interrupt_and_wait_anew(Body *body, Handler *handler)
{
    handle(SIGUSR1, handler, 0);
    pthread_t victim = thread_start(body, 0);
    AWAIT(count_waiters() == 1);
    CHECK_EQ(pthread_kill(victim, SIGUSR1), 0);
    AWAIT(has_left);

    CHECK_EQ(pthread_cond_init(&condition, NULL), 0); /* glibc's counts the lost waiter. */
    pthread_t next = thread_start(wait_until_over, 0);
    AWAIT(count_waiters() == 2);
    signal_and_join(next);
}

CASE(setcontext_leaves_no_waiter_on_the_stack)
{
    interrupt_and_wait_anew(leave_by_setcontext, switch_away);
}

static void jump_away(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    siglongjmp(landing, 1);
}

/* Only weft is sure to have its cleanup handler in place from the moment that it unlocks. */
static void leave_by_longjmp(long index)
{
    if (!sigsetjmp(landing, true))
        wait_until_over(index);
    CHECK_EQ(mutex.__data.__owner, gettid());
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    has_left = true;
}

WEFT_CASE(longjmp_takes_the_mutex_again)
{
    interrupt_and_wait_anew(leave_by_longjmp, jump_away);
}

static void lock_or_jump(long lock)
{
    pthread_mutex_t own = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    CHECK_EQ(pthread_mutex_lock(&own), 0);
    if (!sigsetjmp(landing, true)) {
        CHECK_EQ(pthread_mutex_lock((pthread_mutex_t *)lock), 0);
        CHECK_EQ(pthread_mutex_unlock((pthread_mutex_t *)lock), 0);
    }
    CHECK_EQ(pthread_mutex_unlock(&own), 0);
}

static pthread_mutex_t *shared_lock;

static void make_shared_lock(void)
{
    shared_lock = shared_memory(PAGE);
    pthread_mutexattr_t attributes = {0};
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    CHECK_EQ(pthread_mutex_init(shared_lock, &attributes), 0);
}

/* Returns the thread that was interrupted while it waited, with the lock still held. */
static pthread_t interrupt_locking(Body *body, Handler *handler)
{
    make_shared_lock();
    handle(SIGUSR1, handler, 0);
    CHECK_EQ(pthread_mutex_lock(shared_lock), 0);
    pthread_t victim = thread_start(body, (long)shared_lock);
    AWAIT(shared_lock->__data.__lock & FUTEX_WAITERS);
    CHECK_EQ(pthread_kill(victim, SIGUSR1), 0);
    return victim;
}

static void pass_the_lock_on(void)
{
    pthread_t next = thread_start(lock_or_jump, (long)shared_lock);
    settle();
    CHECK_EQ(pthread_mutex_unlock(shared_lock), 0);
    thread_join(next);
}

CASE(longjmp_from_a_shared_robust_lock_leaves_it_usable)
{
    thread_join(interrupt_locking(lock_or_jump, jump_away));
    pass_the_lock_on();
}

static void lock_or_switch(long lock)
{
    static volatile bool has_begun;
    MUST(getcontext(&refuge));
    if (!has_begun) {
        has_begun = true;
        pthread_mutex_lock((pthread_mutex_t *)lock);
    }
    has_left = true;
    for (;;)
        pause();
}

CASE(setcontext_from_a_shared_robust_lock_leaves_it_usable)
{
    interrupt_locking(lock_or_switch, switch_away);
    AWAIT(has_left);
    pass_the_lock_on();
}

static volatile pid_t forked = -1;

static void fork_in_handler(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    forked = _Fork();
}

static void lock_until_time_is_up(long lock)
{
    struct timespec deadline;
    do {
        deadline = deadline_in(CLOCK_REALTIME, 200 * MS);
        CHECK_EQ(pthread_mutex_timedlock((pthread_mutex_t *)lock, &deadline), ETIMEDOUT);
    } while (forked < 0);
    if (!forked)
        _exit(0);
}

CASE(child_of_a_handler_finishes_a_call_on_a_shared_robust_lock)
{
    thread_join(interrupt_locking(lock_until_time_is_up, fork_in_handler));
    child_join(forked);
}

static void lock_and_end(long way)
{
    if (way % 2)
        child_join(child_start(nap, 0));
    else
        MUST(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}));
    CHECK_EQ(pthread_mutex_lock(shared_lock), 0);
}

/* Under weft such a thread ends on the very kernel thread that holds the lock. */
CASE(shared_robust_lock_is_released_before_a_join_returns)
{
    make_shared_lock();
    for (int round = 0; round < MANY; round++) {
        thread_run(lock_and_end, round);
        CHECK_EQ(pthread_mutex_trylock(shared_lock), EOWNERDEAD);
        CHECK_EQ(pthread_mutex_consistent(shared_lock), 0);
        CHECK_EQ(pthread_mutex_unlock(shared_lock), 0);
    }
}

/* Private condition variables, which weft replaces. POSIX allows spurious wake-ups, but neither
 * glibc nor weft has any in these cases, so most waits here have no loop. */
#include "plugins/starter.h"
#include "support/common.h"

#include <dlfcn.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t fixed = PTHREAD_COND_INITIALIZER, *condition = &fixed;
static __typeof__(pthread_cond_wait) *wait_on = pthread_cond_wait;
static atomic_long waiting, woken, cleaned_up;

static void lock(void)
{
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
}

static void unlock(void)
{
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
}

static void check_held(void)
{
    CHECK_EQ(mutex.__data.__owner, gettid());
}

static void clean_up(void *unused UNUSED)
{
    check_held();
    cleaned_up++;
    unlock();
}

static void wait_once(long expected)
{
    lock();
    pthread_cleanup_push(clean_up, NULL);
    waiting++;
    CHECK_EQ(wait_on(condition, &mutex), expected);
    pthread_cleanup_pop(false);
    if (expected == EOWNERDEAD)
        CHECK_EQ(pthread_mutex_consistent(&mutex), 0);
    check_held();
    woken++;
    unlock();
}

/* Returns once the thread has given up the mutex in its wait. */
static pthread_t waiter_start(Body *body, long argument)
{
    long before = waiting;
    pthread_t thread = thread_start(body, argument);
    AWAIT(waiting > before);
    lock();
    unlock();
    return thread;
}

static void wake_and_join(pthread_t waiter)
{
    CHECK_EQ(pthread_cond_signal(condition), 0);
    CHECK(thread_join(waiter) == NULL);
}

static void check_woken(long count)
{
    AWAIT(woken >= count);
    settle();
    CHECK_EQ(woken, count);
}

/* glibc counts its waiters there. Detours are made all or none, so this shows that they took. */
WEFT_CASE(wait_writes_nothing_to_the_condition)
{
    static const pthread_cond_t unused = PTHREAD_COND_INITIALIZER;
    pthread_t waiter = waiter_start(wait_once, 0);
    CHECK(memcmp(condition->__size, unused.__size, sizeof unused.__size) == 0);
    wake_and_join(waiter);
}

CASE(signal_wakes_one_and_broadcast_the_rest)
{
    pthread_t waiters[SEVERAL];
    make_first_thread();
    CHECK_EQ(pthread_cond_signal(condition), 0); /* Neither is remembered. */
    CHECK_EQ(pthread_cond_broadcast(condition), 0);
    for (int i = 0; i < SEVERAL; i++)
        waiters[i] = waiter_start(wait_once, 0);
    check_woken(0);
    for (int i = 1; i <= 2; i++) {
        CHECK_EQ(pthread_cond_signal(condition), 0);
        check_woken(i);
    }
    CHECK_EQ(pthread_cond_broadcast(condition), 0);
    for (int i = 0; i < SEVERAL; i++)
        thread_join(waiters[i]);
    CHECK_EQ(woken, SEVERAL);
}

static atomic_long handled;

static void count(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    handled++;
}

CASE(handler_causes_no_wake_up)
{
    pthread_t waiter = waiter_start(wait_once, 0);
    for (int i = 1; i <= 4; i++) {
        handle(SIGUSR1, count, i % 2 ? SA_RESTART : 0);
        CHECK_EQ(pthread_kill(waiter, SIGUSR1), 0);
        AWAIT(handled == i);
        check_woken(0);
    }
    wake_and_join(waiter);
}

static pthread_mutex_t inner_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t inner_condition = PTHREAD_COND_INITIALIZER;

static void wait_in_handler(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    CHECK_EQ(pthread_mutex_lock(&inner_mutex), 0);
    handled++;
    CHECK_EQ(pthread_cond_wait(&inner_condition, &inner_mutex), 0);
    handled++;
    CHECK_EQ(pthread_mutex_unlock(&inner_mutex), 0);
}

CASE(handler_may_wait_on_another_condition_while_the_first_is_signalled)
{
    handle(SIGUSR1, wait_in_handler, 0);
    pthread_t waiter = waiter_start(wait_once, 0);
    CHECK_EQ(pthread_kill(waiter, SIGUSR1), 0);
    AWAIT(handled);
    CHECK_EQ(pthread_cond_signal(condition), 0);
    check_woken(0);
    CHECK_EQ(pthread_mutex_lock(&inner_mutex), 0);
    CHECK_EQ(handled, 1);
    CHECK_EQ(pthread_cond_signal(&inner_condition), 0);
    CHECK_EQ(pthread_mutex_unlock(&inner_mutex), 0);
    thread_join(waiter);
    CHECK(handled == 2 && woken == 1);
}

static void check_cancellation(Body *body)
{
    long before = cleaned_up;
    pthread_t waiter = waiter_start(body, 0);
    settle();
    lock();
    CHECK_EQ(pthread_cancel(waiter), 0);
    settle();
    CHECK_EQ(cleaned_up, before);
    unlock();
    CHECK(thread_join(waiter) == PTHREAD_CANCELED);
    CHECK_EQ(cleaned_up, before + 1);
}

CASE(deferred_cancellation_takes_the_mutex_again)
{
    check_cancellation(wait_once);
    CHECK_EQ(pthread_mutex_destroy(&mutex), 0);
}

static void wait_when_announced(long expected)
{
    announce_call();
    wait_once(expected);
}

/* POSIX allows either, but glibc's waiter hears of the request first. */
CASE(cancellation_goes_before_a_later_broadcast)
{
    pthread_t waiter = start_blocked(wait_when_announced, 0);
    CHECK_EQ(pthread_cancel(waiter), 0);
    lock();
    CHECK_EQ(pthread_cond_broadcast(condition), 0);
    unlock();
    CHECK(thread_join(waiter) == PTHREAD_CANCELED);
}

static void wait_with_asynchronous_cancellation(long expected)
{
    /* NOLINTNEXTLINE(cert-pos47-c) */
    CHECK_EQ(pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL), 0);
    wait_once(expected);
}

CASE(asynchronous_cancellation_takes_the_mutex_again)
{
    check_cancellation(wait_with_asynchronous_cancellation);
    CHECK_EQ(pthread_mutex_destroy(&mutex), 0);
}

static void wait_disabled_and_then_enabled(long expected)
{
    CHECK_EQ(pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL), 0);
    wait_once(expected);
    CHECK_EQ(pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL), 0);
    wait_once(expected);
}

CASE(disabled_cancellation_is_left_for_the_next_wait)
{
    pthread_t waiter = waiter_start(wait_disabled_and_then_enabled, 0);
    CHECK_EQ(pthread_cancel(waiter), 0);
    check_woken(0);
    CHECK_EQ(cleaned_up, 0);
    CHECK_EQ(pthread_cond_signal(condition), 0);
    CHECK(thread_join(waiter) == PTHREAD_CANCELED);
    CHECK(woken == 1 && cleaned_up == 1);
}

CASE(cancelled_waiter_uses_up_no_signal)
{
    for (int round = 0; round < MANY; round++) {
        woken = 0;
        pthread_t victim = waiter_start(wait_once, 0), other = waiter_start(wait_once, 0);
        if (round % 2)
            CHECK_EQ(pthread_cancel(victim), 0);
        CHECK_EQ(pthread_cond_signal(condition), 0);
        if (round % 2 == 0)
            CHECK_EQ(pthread_cancel(victim), 0);
        thread_join(victim);
        AWAIT(woken); /* One of the two must return from its wait. */
        wake_and_join(other);
    }
}

static void await_cancellation(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    handled++;
    for (;;)
        pause();
}

/* The handler holds the first waiter between being signalled and returning. */
CASE(waiter_cancelled_after_its_signal_passes_it_on)
{
    handle(SIGUSR1, await_cancellation, 0);
    pthread_t victim = waiter_start(wait_once, 0), other = waiter_start(wait_once, 0);
    CHECK_EQ(pthread_kill(victim, SIGUSR1), 0);
    AWAIT(handled);
    CHECK_EQ(pthread_cond_signal(condition), 0);
    CHECK_EQ(pthread_cancel(victim), 0);
    CHECK(thread_join(victim) == PTHREAD_CANCELED);
    thread_join(other);
    CHECK(woken == 1 && cleaned_up == 1);
}

static void remake_mutex(int type, int robustness, int protocol)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    CHECK_EQ(pthread_mutexattr_settype(&attributes, type), 0);
    CHECK_EQ(pthread_mutexattr_setrobust(&attributes, robustness), 0);
    CHECK_EQ(pthread_mutexattr_setprotocol(&attributes, protocol), 0);
    CHECK_EQ(pthread_mutex_init(&mutex, &attributes), 0);
}

static void for_each_mutex_kind(void (*check)(bool knows_owner, bool is_robust))
{
    static const int types[] = {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ADAPTIVE_NP,
                                PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK};
    make_first_thread();
    for (long i = 0; i < 4 * COUNT_OF(types); i++) {
        int type = types[i / 4];
        bool is_robust = i & 1, inherits = i & 2;
        dprintf(STDOUT_FILENO, "type %d, robust %d, inherits %d\n", type, is_robust, inherits);
        remake_mutex(type, is_robust ? PTHREAD_MUTEX_ROBUST : PTHREAD_MUTEX_STALLED,
                     inherits ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
        check(is_robust || inherits || type == PTHREAD_MUTEX_RECURSIVE ||
                  type == PTHREAD_MUTEX_ERRORCHECK,
              is_robust);
        CHECK_EQ(pthread_mutex_destroy(&mutex), 0);
    }
}

static void end_waits_in_every_way(bool knows_owner UNUSED, bool is_robust UNUSED)
{
    woken = 0;
    pthread_t waiter = waiter_start(wait_once, 0);
    lock();
    CHECK_EQ(pthread_cond_signal(condition), 0);
    check_woken(0);
    unlock();
    thread_join(waiter);

    lock();
    struct timespec deadline = deadline_in(CLOCK_REALTIME, MS);
    CHECK_EQ(pthread_cond_timedwait(condition, &mutex, &deadline), ETIMEDOUT);
    check_held();
    unlock();

    check_cancellation(wait_once);
}

CASE(every_kind_of_mutex_is_released_and_taken_again)
{
    for_each_mutex_kind(end_waits_in_every_way);
}

static void wait_without_the_mutex(bool knows_owner, bool is_robust UNUSED)
{
    if (!knows_owner)
        return;
    CHECK_EQ(pthread_cond_wait(condition, &mutex), EPERM);
    wake_and_join(waiter_start(wait_once, 0));
}

CASE(wait_without_the_mutex_fails_and_leaves_no_waiter)
{
    for_each_mutex_kind(wait_without_the_mutex);
}

static void destroy_during_a_wait(bool knows_owner UNUSED, bool is_robust)
{
    if (is_robust) /* glibc never refuses to destroy one. */
        return;
    pthread_t waiter = waiter_start(wait_once, 0);
    CHECK_EQ(pthread_mutex_destroy(&mutex), EBUSY);
    wake_and_join(waiter);
}

CASE(mutex_is_busy_during_a_wait)
{
    for_each_mutex_kind(destroy_during_a_wait);
}

static void signal_and_die(long index UNUSED)
{
    lock();
    CHECK_EQ(pthread_cond_signal(condition), 0);
}

static void outlive_the_owner(bool knows_owner UNUSED, bool is_robust)
{
    if (!is_robust)
        return;
    pthread_t waiter = waiter_start(wait_once, EOWNERDEAD);
    thread_run(signal_and_die, 0);
    thread_join(waiter);
    lock();
    unlock();
}

CASE(wait_reports_the_death_of_a_robust_owner)
{
    for_each_mutex_kind(outlive_the_owner);
}

CASE(recursive_mutex_keeps_its_depth)
{
    make_first_thread();
    remake_mutex(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
    lock();
    lock();
    struct timespec deadline = deadline_in(CLOCK_REALTIME, MS);
    CHECK_EQ(pthread_cond_timedwait(condition, &mutex, &deadline), ETIMEDOUT);
    unlock();
    unlock();
    CHECK_EQ(pthread_mutex_unlock(&mutex), EPERM);
}

CASE(condition_may_be_unmapped_right_after_a_broadcast)
{
    pthread_t waiters[SEVERAL];
    for (int round = 0; round < 10; round++) {
        condition =
            MUST(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        CHECK_EQ(pthread_cond_init(condition, NULL), 0);
        for (int i = 0; i < SEVERAL; i++)
            waiters[i] = waiter_start(wait_once, 0);
        lock();
        CHECK_EQ(pthread_cond_broadcast(condition), 0);
        CHECK_EQ(pthread_cond_destroy(condition), 0);
        MUST(munmap(condition, PAGE));
        unlock();
        for (int i = 0; i < SEVERAL; i++)
            thread_join(waiters[i]);
    }
}

static void remake_condition(clockid_t clock)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    CHECK_EQ(pthread_condattr_setclock(&attributes, clock), 0);
    CHECK_EQ(pthread_cond_init(condition, &attributes), 0);
}

static void check_clocks(clockid_t own, clockid_t other)
{
    remake_condition(own);
    struct timespec deadline = deadline_in(own, 5 * MS);
    CHECK_EQ(pthread_cond_timedwait(condition, &mutex, &deadline), ETIMEDOUT);
    check_reached(own, deadline);
    deadline = deadline_in(other, 5 * MS);
    CHECK_EQ(pthread_cond_clockwait(condition, &mutex, other, &deadline), ETIMEDOUT);
    check_reached(other, deadline);
    check_held();
}

CASE(deadline_is_on_the_clock_of_the_condition_or_of_the_call)
{
    make_first_thread();
    lock();
    check_clocks(CLOCK_REALTIME, CLOCK_MONOTONIC);
    check_clocks(CLOCK_MONOTONIC, CLOCK_REALTIME);
}

static void check_deadline(struct timespec deadline, int error)
{
    CHECK_EQ(pthread_cond_timedwait(condition, &mutex, &deadline), error);
    CHECK_EQ(pthread_cond_clockwait(condition, &mutex, CLOCK_MONOTONIC, &deadline), error);
    check_held();
}

CASE(past_and_invalid_deadlines_return_with_the_mutex)
{
    make_first_thread();
    lock();
    check_deadline((struct timespec){0, 0}, ETIMEDOUT);
    check_deadline((struct timespec){0, 1}, ETIMEDOUT);
    check_deadline((struct timespec){-1, 0}, ETIMEDOUT);
    check_deadline((struct timespec){LONG_MIN, 0}, ETIMEDOUT);
    check_deadline((struct timespec){0, -1}, EINVAL);
    check_deadline((struct timespec){0, SECOND}, EINVAL);
    CHECK_EQ(pthread_cond_clockwait(condition, &mutex, CLOCK_BOOTTIME, &(struct timespec){0}),
             EINVAL);
    unlock();
    wake_and_join(waiter_start(wait_once, 0));
}

static int wait_until_the_end_of_time(pthread_cond_t *awaited, pthread_mutex_t *held)
{
    return pthread_cond_timedwait(awaited, held, &(struct timespec){LONG_MAX, SECOND - 1});
}

CASE(farthest_deadline_does_not_overflow)
{
    wait_on = wait_until_the_end_of_time;
    pthread_t waiter = waiter_start(wait_once, 0);
    check_woken(0);
    wake_and_join(waiter);
}

CASE(library_bound_straight_to_libc_shares_conditions)
{
    void *plugin = dlopen("libstarter.so", RTLD_NOW | RTLD_DEEPBIND);
    CHECK(plugin);
    __typeof__(starter_signal) *signal_in_plugin = dlsym(plugin, "starter_signal");
    pthread_t waiter = waiter_start(wait_once, 0);
    CHECK_EQ(signal_in_plugin(condition), 0);
    thread_join(waiter);

    wait_on = dlsym(plugin, "starter_wait");
    wake_and_join(waiter_start(wait_once, 0));
    check_cancellation(wait_once);
}

static void use_in_child(long index UNUSED)
{
    remake_condition(CLOCK_REALTIME);
    lock();
    check_deadline((struct timespec){0, 0}, ETIMEDOUT); /* weft is not yet active again. */
    unlock();
    wake_and_join(waiter_start(wait_once, 0));
    CHECK_EQ(woken, 1);
}

CASE(forked_child_may_use_a_condition_that_its_parent_waits_on)
{
    pthread_t waiter = waiter_start(wait_once, 0);
    child_join(child_start(use_in_child, 0));
    check_woken(0);
    wake_and_join(waiter);
}

static char *guarded;

static void make_writable(int signal UNUSED, siginfo_t *info, void *context UNUSED)
{
    char *address = info->si_addr;
    CHECK(address >= guarded && address < guarded + 2 * PAGE);
    MUST(mprotect(address - (uintptr_t)address % PAGE, PAGE, PROT_READ | PROT_WRITE));
}

/* As under a collector that finds dirty pages by their faults. The second mutex lies across two. */
CASE(mutex_may_be_write_protected)
{
    make_first_thread();
    handle(SIGSEGV, make_writable, 0);
    guarded = shared_memory(2 * PAGE);
    for (long offset = 0; offset < PAGE; offset += PAGE - (long)sizeof(long)) {
        pthread_mutex_t *own = (pthread_mutex_t *)(guarded + offset);
        struct timespec deadline = deadline_in(CLOCK_REALTIME, MS);
        CHECK_EQ(pthread_mutex_lock(own), 0);
        MUST(mprotect(guarded, PAGE, PROT_READ));
        CHECK_EQ(pthread_cond_timedwait(condition, own, &deadline), ETIMEDOUT);
        CHECK_EQ(pthread_mutex_unlock(own), 0);
        CHECK_EQ(pthread_mutex_destroy(own), 0);
    }
}

static atomic_bool is_collected;

static void protect_again_and_again(long unused UNUSED)
{
    while (!is_collected) {
        MUST(mprotect(guarded, PAGE, PROT_READ));
        sched_yield();
    }
}

CASE(mutex_may_be_write_protected_at_any_moment)
{
    handle(SIGSEGV, make_writable, 0);
    guarded = shared_memory(2 * PAGE);
    pthread_mutex_t *own = (pthread_mutex_t *)guarded;
    pthread_t collector = thread_start(protect_again_and_again, 0);
    CHECK_EQ(pthread_mutex_lock(own), 0);
    for (long end = clock_read(CLOCK_MONOTONIC) + 200 * MS; clock_read(CLOCK_MONOTONIC) < end;)
        CHECK_EQ(pthread_cond_timedwait(condition, own, &(struct timespec){0}), ETIMEDOUT);
    CHECK_EQ(pthread_mutex_unlock(own), 0);
    is_collected = true;
    thread_join(collector);
    CHECK_EQ(pthread_mutex_destroy(own), 0);
}

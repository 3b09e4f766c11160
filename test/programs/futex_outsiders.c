/* Futexes that the kernel serves too: for other tasks in this memory, or with flags new to weft. */
#include "support/common.h"

#include <linux/futex.h>

static sem_t go, done;
static atomic_int word, is_ready;

static int answer(void *unused UNUSED)
{
    sem_wait(&go);
    usleep(20000);
    return sem_post(&done);
}

static void take_done(long index UNUSED)
{
    MUST(sem_wait(&done));
}

/* The waiter parks before the helper is made. */
CASE(helper_and_threads_wake_each_other)
{
    static char stack[64 * KIB] __attribute__((aligned(16)));
    sem_init(&go, false, 0);
    sem_init(&done, false, 0);
    pthread_t waiter = thread_start(take_done, 0);
    settle();
    pid_t helper = MUST(clone(answer, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL));
    settle();
    sem_post(&go);
    thread_join(waiter);
    child_join(helper);
}

static void post_go_later(long index UNUSED)
{
    AWAIT(is_ready);
    settle();
    sem_post(&go);
}

CASE(vfork_child_and_threads_wake_each_other)
{
    sem_init(&go, false, 0);
    sem_init(&done, false, 0);
    pthread_t waiter = thread_start(take_done, 0), poster = thread_start(post_go_later, 0);
    settle();
    /* NOLINTBEGIN(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork): that is the subject */
    pid_t child = vfork();
    if (!child) {
        is_ready = true;
        _exit(answer(NULL));
    }
    /* NOLINTEND(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */
    child_join(child);
    thread_join(poster);
    thread_join(waiter);
}

static void answer_once_woken(long index)
{
    take_done(index);
    sem_post(&go);
}

CASE(vfork_child_wakes_a_thread_before_it_ends)
{
    sem_init(&go, false, 0);
    sem_init(&done, false, 0);
    pthread_t waiter = thread_start(answer_once_woken, 0);
    settle();
    /* NOLINTBEGIN(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork): that is the subject */
    pid_t child = vfork();
    if (!child)
        _exit(sem_post(&done) || sem_wait(&go));
    /* NOLINTEND(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */
    child_join(child);
    thread_join(waiter);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static atomic_int turn;

static void take_turn(long own)
{
    pthread_mutex_lock(&mutex);
    for (is_ready = true; turn != own;)
        pthread_cond_wait(&condition, &mutex);
    turn++;
    pthread_cond_broadcast(&condition);
    pthread_mutex_unlock(&mutex);
}

static int take_even_turns(void *unused UNUSED)
{
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
    take_turn(0);
    take_turn(2);
    return 0;
}

/* The thread is waiting before the child is made. */
static void share_a_condition(int flags)
{
    static char stack[64 * KIB] __attribute__((aligned(16)));
    pthread_t waiter = thread_start(take_turn, 1);
    AWAIT(is_ready);
    child_join(
        MUST(clone(take_even_turns, stack + sizeof stack, CLONE_VM | SIGCHLD | flags, NULL)));
    thread_join(waiter);
    CHECK_EQ(turn, 3);
}

CASE(helper_and_threads_share_a_condition)
{
    share_a_condition(0);
}

CASE(vfork_child_and_threads_share_a_condition)
{
    share_a_condition(CLONE_VFORK);
}

enum { CALL_WAKE = 454, CALL_WAIT, SIZE_32 = 2, NUMA = 4, ROBUST_UNLOCK = 512 };
static struct {
    _Alignas(8) atomic_int word;
    int node;
} numa = {0, -1};

static long wake_numa(void)
{
    return syscall(CALL_WAKE, &numa, 0xffffffffUL, 1, SIZE_32 | NUMA | FUTEX_PRIVATE_FLAG);
}

static void wait_on_numa_word(long index UNUSED)
{
    MUST(syscall(CALL_WAIT, &numa, 0, 0xffffffffUL, SIZE_32 | NUMA | FUTEX_PRIVATE_FLAG, 0, 0));
}

CASE(numa_flag_works)
{
    require(wake_numa() == 0, "FUTEX2_NUMA");
    pthread_t waiter = thread_start(wait_on_numa_word, 0);
    AWAIT(MUST(wake_numa()) == 1);
    thread_join(waiter);
}

static void *pending;

static long unlock_robustly(int operation)
{
    pending = &word;
    return syscall(SYS_futex, &word, operation | ROBUST_UNLOCK, 1, NULL, &pending, 0);
}

static void wait_for_unlock(long index UNUSED)
{
    while (word)
        syscall(SYS_futex, &word, FUTEX_WAIT, 1, NULL);
}

CASE(robust_unlock_wakes_and_clears)
{
    require(unlock_robustly(FUTEX_WAKE) == 0, "FUTEX_ROBUST_UNLOCK");
    word = 1;
    pthread_t waiter = thread_start(wait_for_unlock, 0);
    settle();
    MUST(unlock_robustly(FUTEX_WAKE));
    CHECK(!word && !pending);
    thread_join(waiter);
    MUST(syscall(SYS_futex, &word, FUTEX_LOCK_PI, 0, NULL));
    MUST(unlock_robustly(FUTEX_UNLOCK_PI));
    CHECK(!word && !pending);
}

static atomic_int lobby, last_woken;

static void wait_at_priority(long priority)
{
    struct sched_param parameters = {(int)priority};
    if (priority)
        require(!sched_setscheduler(0, SCHED_FIFO, &parameters), "SCHED_FIFO");
    MUST(syscall(SYS_futex, &lobby, FUTEX_WAIT_PRIVATE, 0, NULL));
    last_woken = (int)priority;
}

/* Each is moved to `word` once it waits, which fixes the order of arrival. */
CASE(real_time_priority_orders_wake_ups)
{
    static const int arrivals[] = {0, 2, 1, 3, 0, 2}, departures[] = {3, 2, 2, 1, 0, 0};
    for (long i = 0; i < COUNT_OF(arrivals); i++) {
        thread_start(wait_at_priority, arrivals[i]);
        AWAIT(MUST(syscall(SYS_futex, &lobby, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1, &word, 0)));
    }
    for (long i = 0; i < COUNT_OF(departures); i++) {
        last_woken = -1;
        CHECK_EQ(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1), 1);
        AWAIT(last_woken >= 0);
        CHECK_EQ(last_woken, departures[i]);
    }
}

/* The futex operations, but for those with priority inheritance. */
#include "support/common.h"

#include <linux/futex.h>

static int *words; /* LOBBY is where waiters arrive, so that a requeue can count them. */
enum { LOBBY, FIRST, SECOND_WORD };
static int privacy;
static atomic_long woken; /* a bit for each waiter */

static long futex(int word, int operation, long value, long more, int other, long last)
{
    return syscall(SYS_futex, &words[word], operation | privacy, value, more, &words[other], last);
}

static void wait_with_own_bit(long index)
{
    CHECK_EQ(futex(LOBBY, FUTEX_WAIT_BITSET, 0, 0, 0, 1 << index), 0);
    woken |= 1 << index;
}

static void move_to(int word, long count)
{
    AWAIT((count -= MUST(futex(LOBBY, FUTEX_CMP_REQUEUE, 0, count, word, 0))) == 0);
}

static Crowd gather_on_first(void)
{
    Crowd crowd = crowd_start(SEVERAL, wait_with_own_bit);
    move_to(FIRST, SEVERAL);
    return crowd;
}

static long wake(int word, long count)
{
    return futex(word, FUTEX_WAKE, count, 0, 0, 0);
}

/* With the private flag; without it on private memory; and on shared memory. */
static void in_each_mode(void (*check)(void))
{
    static int private_words[3];
    make_first_thread();
    for (int mode = 0; mode < 3; mode++) {
        dprintf(STDOUT_FILENO, "mode %d\n", mode);
        privacy = mode ? 0 : FUTEX_PRIVATE_FLAG;
        words = mode == 2 ? shared_memory(PAGE) : memset(private_words, 0, sizeof private_words);
        woken = 0;
        check();
    }
}

static void check_wake_counts(void)
{
    Crowd crowd = gather_on_first();
    CHECK_EQ(wake(SECOND_WORD, INT_MAX), 0);
    CHECK_EQ(wake(FIRST, 2), 2);
    CHECK_EQ(wake(FIRST, 0), 1); /* the kernel counts after it wakes */
    CHECK_EQ(wake(FIRST, INT_MAX), SEVERAL - 3);
    crowd_join(crowd);
}

CASE(wake_takes_as_many_as_asked)
{
    in_each_mode(check_wake_counts);
}

static void check_order(void)
{
    pthread_t threads[SEVERAL];
    for (int i = 0; i < SEVERAL; i++) {
        threads[i] = thread_start(wait_with_own_bit, i);
        move_to(FIRST, 1);
    }
    for (int i = 0; i < SEVERAL; i++) {
        CHECK_EQ(wake(FIRST, 1), 1);
        AWAIT(woken >> i);
        CHECK_EQ(woken >> i, 1);
        thread_join(threads[i]);
    }
}

CASE(oldest_waiter_wakes_first)
{
    in_each_mode(check_order);
}

static void check_bitsets(void)
{
    Crowd crowd = gather_on_first();
    CHECK_EQ(futex(FIRST, FUTEX_WAKE_BITSET, INT_MAX, 0, 0, 1 << SEVERAL), 0);
    CHECK_EQ(futex(FIRST, FUTEX_WAKE_BITSET, INT_MAX, 0, 0, 1 | 4), 2);
    AWAIT(woken == (1 | 4));
    CHECK_EQ(wake(FIRST, INT_MAX), SEVERAL - 2);
    crowd_join(crowd);
}

CASE(bitset_picks_the_waiters)
{
    in_each_mode(check_bitsets);
}

static void check_requeue(void)
{
    Crowd crowd = gather_on_first();
    CHECK_ERRNO(futex(FIRST, FUTEX_CMP_REQUEUE, 1, 1, SECOND_WORD, 99), EAGAIN);
    CHECK_EQ(futex(FIRST, FUTEX_CMP_REQUEUE, 0, INT_MAX, FIRST, 0), SEVERAL);
    CHECK_EQ(futex(FIRST, FUTEX_CMP_REQUEUE, 1, 2, SECOND_WORD, 0), 3);
    CHECK_EQ(futex(FIRST, FUTEX_REQUEUE, 0, 1, SECOND_WORD, 99), 1);
    CHECK_EQ(wake(SECOND_WORD, INT_MAX), 3);
    CHECK_EQ(wake(FIRST, INT_MAX), SEVERAL - 4);
    crowd_join(crowd);
}

CASE(requeue_wakes_some_and_moves_others)
{
    in_each_mode(check_requeue);
}

/* Every comparison is of the old value, 6, with `bound`. */
static const struct {
    int operation, operand, result, comparison, bound;
    bool holds;
} wake_ops[] = {
    {FUTEX_OP_SET, 9, 9, FUTEX_OP_CMP_EQ, 6, true},
    {FUTEX_OP_ADD, -7, -1, FUTEX_OP_CMP_NE, 6, false},
    {FUTEX_OP_OR, 3, 7, FUTEX_OP_CMP_LT, -1, false},
    {FUTEX_OP_ANDN, 3, 4, FUTEX_OP_CMP_LE, 6, true},
    {FUTEX_OP_XOR, 3, 5, FUTEX_OP_CMP_GT, 6, false},
    {FUTEX_OP_OR | FUTEX_OP_OPARG_SHIFT, 4, 22, FUTEX_OP_CMP_GE, -1, true},
};

static void check_wake_op(void)
{
    for (long i = 0; i < COUNT_OF(wake_ops); i++) {
        __typeof__(*wake_ops) op = wake_ops[i];
        Crowd crowd = crowd_start(3, wait_with_own_bit);
        move_to(FIRST, 1);
        move_to(SECOND_WORD, 2);
        words[SECOND_WORD] = 6;
        unsigned code = FUTEX_OP((unsigned)op.operation, op.operand, op.comparison, op.bound);
        CHECK_EQ(futex(FIRST, FUTEX_WAKE_OP, 1, 1, SECOND_WORD, code), 1 + op.holds);
        CHECK_EQ(words[SECOND_WORD], op.result);
        CHECK_EQ(wake(SECOND_WORD, INT_MAX), 2 - op.holds);
        crowd_join(crowd);
    }
}

CASE(wake_op_changes_compares_and_wakes)
{
    in_each_mode(check_wake_op);
}

static void check_deadline(clockid_t clock, int flag)
{
    struct timespec deadline = deadline_in(clock, 3 * MS);
    CHECK_ERRNO(futex(FIRST, FUTEX_WAIT_BITSET | flag, 0, (long)&deadline, 0, -1), ETIMEDOUT);
    check_reached(clock, deadline);
}

static void check_timeouts(void)
{
    struct timespec span = {0, 3 * MS}, deadline = deadline_in(CLOCK_MONOTONIC, 3 * MS);
    CHECK_ERRNO(futex(FIRST, FUTEX_WAIT, 0, (long)&span, 0, 0), ETIMEDOUT);
    check_reached(CLOCK_MONOTONIC, deadline);
    check_deadline(CLOCK_MONOTONIC, 0);
    check_deadline(CLOCK_REALTIME, FUTEX_CLOCK_REALTIME);
    CHECK_EQ(wake(FIRST, 1), 0);
}

CASE(waits_time_out_on_the_right_clock)
{
    in_each_mode(check_timeouts);
}

static void check_refusals(void)
{
    struct timespec past = {0}, bad = {0, SECOND};
    CHECK_ERRNO(futex(FIRST, FUTEX_WAIT, 1, (long)&past, 0, 0), EAGAIN);
    CHECK_ERRNO(futex(FIRST, FUTEX_WAIT, 0, (long)&bad, 0, 0), EINVAL);
    CHECK_ERRNO(futex(FIRST, FUTEX_WAIT_BITSET, 0, 0, 0, 0), EINVAL);
    CHECK_ERRNO(futex(FIRST, FUTEX_WAKE_BITSET, 1, 0, 0, 0), EINVAL);
    CHECK_ERRNO(futex(FIRST, FUTEX_REQUEUE, -1, 0, SECOND_WORD, 0), EINVAL);
    CHECK_ERRNO(futex(FIRST, FUTEX_WAKE | FUTEX_CLOCK_REALTIME, 1, 0, 0, 0), ENOSYS);
    CHECK_ERRNO(futex(FIRST, FUTEX_WAKE_OP, 1, 1, SECOND_WORD, FUTEX_OP(7, 0, 0, 0)), ENOSYS);
    CHECK_ERRNO(futex(FIRST, FUTEX_FD, 0, 0, 0, 0), ENOSYS);
    CHECK_ERRNO(syscall(SYS_futex, (char *)words + 1, FUTEX_WAKE | privacy, 1), EINVAL);
}

CASE(bad_arguments_are_refused)
{
    in_each_mode(check_refusals);
}

static long wait_on_two(uint64_t second_value, const struct timespec *deadline)
{
    struct futex_waitv list[] = {
        {.uaddr = (uintptr_t)&words[FIRST], .flags = FUTEX_32 | privacy},
        {.uaddr = (uintptr_t)&words[SECOND_WORD], .val = second_value, .flags = FUTEX_32 | privacy},
    };
    return syscall(SYS_futex_waitv, list, COUNT_OF(list), 0, deadline, CLOCK_MONOTONIC);
}

static void expect_second_to_wake(long index UNUSED)
{
    CHECK_EQ(wait_on_two(0, NULL), 1);
}

static void check_waitv(void)
{
    struct timespec deadline = deadline_in(CLOCK_MONOTONIC, 3 * MS);
    CHECK_ERRNO(wait_on_two(1, NULL), EAGAIN);
    CHECK_ERRNO(wait_on_two(0, &deadline), ETIMEDOUT);
    check_reached(CLOCK_MONOTONIC, deadline);
    pthread_t waiter = thread_start(expect_second_to_wake, 0);
    AWAIT(wake(SECOND_WORD, 1) == 1);
    thread_join(waiter);
    CHECK_EQ(wake(FIRST, 1), 0);
}

CASE(waitv_says_which_word_woke_it)
{
    require(syscall(SYS_futex_waitv, NULL, 0, 0, NULL, 0) && errno != ENOSYS, "Linux 5.16");
    in_each_mode(check_waitv);
}

CASE(shared_word_may_have_two_addresses)
{
    int fd = file_open(PAGE);
    make_first_thread();
    words = MUST(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
    int *alias = MUST(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0));
    pthread_t waiter = thread_start(wait_with_own_bit, 0);
    AWAIT(syscall(SYS_futex, &alias[LOBBY], FUTEX_WAKE, 1) == 1);
    thread_join(waiter);
}

/* The kernel keys a wait by its flag too, even at one address. */
CASE(private_wake_misses_a_shared_waiter)
{
    words = shared_memory(PAGE);
    Crowd crowd = gather_on_first();
    CHECK_EQ(futex(FIRST, FUTEX_WAKE_PRIVATE, INT_MAX, 0, 0, 0), 0);
    CHECK_EQ(wake(FIRST, INT_MAX), SEVERAL);
    crowd_join(crowd);
}

static void wait_on(long word)
{
    CHECK_EQ(syscall(SYS_futex, word, FUTEX_WAIT, 0, NULL), 0);
}

/* Returns once the thread waits on `word`. A requeue onto the same word counts it. */
static pthread_t start_waiter(int *word)
{
    pthread_t waiter = thread_start(wait_on, (long)word);
    AWAIT(MUST(syscall(SYS_futex, word, FUTEX_CMP_REQUEUE, 0, 1, word, 0)) == 1);
    return waiter;
}

static void wake_both(int *first, int *second)
{
    pthread_t waiters[] = {start_waiter(first), start_waiter(second)};
    unsigned code = FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0);
    CHECK_EQ(syscall(SYS_futex, first, FUTEX_WAKE_OP, 1, 1, second, code), 2);
    thread_join(waiters[0]);
    thread_join(waiters[1]);
}

static int unshared;

CASE(wake_op_reaches_a_shared_and_a_private_word)
{
    int *shared = shared_memory(PAGE);
    wake_both(shared, &unshared);
    wake_both(&unshared, shared);
    MUST(mprotect(shared, PAGE, PROT_NONE));
    unsigned code = FUTEX_OP(FUTEX_OP_SET, 7, FUTEX_OP_CMP_EQ, 0);
    CHECK_ERRNO(syscall(SYS_futex, shared, FUTEX_WAKE_OP, 1, 1, &unshared, code), EFAULT);
    CHECK_EQ(unshared, 0);
}

CASE(waiter_moves_from_a_shared_word_to_a_private_one)
{
    int *shared = shared_memory(PAGE);
    pthread_t waiter = start_waiter(shared);
    CHECK_EQ(syscall(SYS_futex, shared, FUTEX_CMP_REQUEUE, 0, 1, &unshared, 0), 1);
    CHECK_EQ(syscall(SYS_futex, &unshared, FUTEX_WAKE, 1), 1);
    thread_join(waiter);
}

CASE(requeue_to_a_shared_word_takes_as_many_as_asked)
{
    int *shared = shared_memory(PAGE);
    pthread_t moved = start_waiter(&unshared), left = thread_start(wait_on, (long)&unshared);
    AWAIT(MUST(syscall(SYS_futex, &unshared, FUTEX_CMP_REQUEUE, 0, 2, &unshared, 0)) == 2);
    CHECK_EQ(syscall(SYS_futex, &unshared, FUTEX_CMP_REQUEUE, 0, 1, shared, 0), 1);
    MUST(syscall(SYS_futex, shared, FUTEX_WAKE, 1));
    CHECK_EQ(syscall(SYS_futex, &unshared, FUTEX_WAKE, 2), 1);
    thread_join(moved);
    thread_join(left);
}

static void wait_on_both_kinds(long expected)
{
    struct futex_waitv list[] = {
        {.uaddr = (uintptr_t)&unshared, .flags = FUTEX_32 | FUTEX_PRIVATE_FLAG},
        {.uaddr = (uintptr_t)words, .flags = FUTEX_32},
    };
    CHECK_EQ(syscall(SYS_futex_waitv, list, COUNT_OF(list), 0, NULL, 0), expected);
}

CASE(waitv_hears_a_shared_and_a_private_word)
{
    require(syscall(SYS_futex_waitv, NULL, 0, 0, NULL, 0) && errno != ENOSYS, "Linux 5.16");
    words = shared_memory(PAGE);
    pthread_t waiter = thread_start(wait_on_both_kinds, 0);
    AWAIT(syscall(SYS_futex, &unshared, FUTEX_WAKE_PRIVATE, 1) == 1);
    thread_join(waiter);
    waiter = thread_start(wait_on_both_kinds, 1);
    AWAIT(syscall(SYS_futex, words, FUTEX_WAKE, 1) == 1);
    thread_join(waiter);
}

static void wait_until_the_end_of_time(long index UNUSED)
{
    struct timespec farthest = {.tv_sec = LONG_MAX};
    announce_call();
    CHECK_ERRNO(syscall(SYS_futex, &unshared, FUTEX_WAIT_BITSET_PRIVATE, 0, &farthest, NULL, -1),
                EINTR);
}

CASE(no_timed_wait_is_restarted)
{
    handle(SIGUSR1, do_nothing, SA_RESTART);
    pthread_t waiter = start_blocked(wait_until_the_end_of_time, 0);
    CHECK_EQ(pthread_kill(waiter, SIGUSR1), 0);
    thread_join(waiter);
}

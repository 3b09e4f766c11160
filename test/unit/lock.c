#include "unit.h"

#include "runtime/lock.h"

SUITE(lock);
SUITE(note);

enum { ROUNDS = 20000 };
static Lock lock;
static volatile long counter;

static void *count_under_the_lock(void *argument)
{
    for (int i = 0; i < ROUNDS; i++) {
        lock_take(&lock);
        long seen = counter;
        if (i % 1000 == 0)
            thread_nap(); /* so that waiters run out of spins */
        counter = seen + 1;
        lock_drop(&lock);
    }
    return argument;
}

Test(lock, excludes)
{
    run_on_four_threads(count_under_the_lock);
    cr_assert_eq(counter, 4 * ROUNDS);
}

static Note ping, pong;

Test(note, remembers_one_early_wake_up)
{
    note_wake(&ping);
    note_wake(&ping);
    cr_assert(note_sleep(&ping, FOREVER));
    cr_assert_not(note_sleep(&ping, 0));
}

static void do_nothing(int signal)
{
    (void)signal;
}

Test(note, sleeps_through_signals_to_its_deadline)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    ualarm(1000, 1000);
    Nanos deadline = clock_now() + 20 * MILLISECOND;
    bool woken = note_sleep(&ping, deadline);
    ualarm(0, 0);
    cr_assert_not(woken);
    cr_assert_geq(clock_now(), deadline);
}

/* Its deadlines race with the wake-ups. */
static void *answer(void *argument)
{
    for (int i = 0; i < ROUNDS / 10; i++) {
        while (!note_sleep(&ping, clock_now() + i % 20 * MICROSECOND))
            continue;
        counter++;
        note_wake(&pong);
    }
    return argument;
}

Test(note, loses_and_invents_no_wake_up)
{
    pthread_t partner = thread_start(answer, NULL);
    for (int i = 1; i <= ROUNDS / 10; i++) {
        note_wake(&ping);
        REQUIRE(note_sleep(&pong, FOREVER) && counter == i);
    }
    thread_join(partner);
}

/* Wake-ups race with deadlines. No wait may time out early, and a wait that times out must not use
 * up a wake-up that a patient thread is owed. */
#include "stress.h"

#include <sys/select.h>

typedef struct {
    sem_t offered, taken;
    atomic_bool is_closed;
    atomic_long takings;
    long takers, longest;
} Market;

static void offer(Market *market)
{
    long offers = 0;
    for (; !is_time_up(); offers++) {
        nap(random_below(market->longest));
        MUST(sem_post(&market->offered));
        MUST(sem_wait(&market->taken));
    }
    CHECK_EQ(market->takings, offers);
    market->is_closed = true;
    for (long i = 0; i < market->takers; i++)
        MUST(sem_post(&market->offered));
}

static bool take_in_time(Market *market)
{
    clockid_t clock = random_below(2) ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    struct timespec deadline = deadline_in(clock, random_below(market->longest));
    if (sem_clockwait(&market->offered, clock, &deadline) == 0)
        return true;
    CHECK_EQ(errno, ETIMEDOUT);
    check_reached(clock, deadline);
    return false;
}

static void wait_for_nothing(long span)
{
    struct timespec deadline = deadline_in(CLOCK_MONOTONIC, span), relative = to_timespec(span);
    long way = random_below(3);
    CHECK_EQ(way == 0   ? nanosleep(&relative, NULL)
             : way == 1 ? ppoll(NULL, 0, &relative, NULL)
                        : pselect(0, NULL, NULL, NULL, &relative, NULL),
             0);
    check_reached(CLOCK_MONOTONIC, deadline);
}

static void trade(void *shared, long index)
{
    Market *market = shared;
    if (index == market->takers) {
        offer(market);
        return;
    }
    /* The first never gives up, so every offer has a taker. */
    for (;;) {
        if (index == 0 ? MUST(sem_wait(&market->offered)) == 0 : take_in_time(market)) {
            if (market->is_closed)
                return;
            market->takings++;
            MUST(sem_post(&market->taken));
        } else if (is_time_up()) {
            return;
        } else {
            wait_for_nothing(random_below(market->longest));
        }
    }
}

void timeouts(void)
{
    static const long longest[] = {MS / 50, MS / 5, 2 * MS};
    Market market = {.takers = RANDOM_IN(2, 16)};
    market.longest = PICK(longest);
    sem_init(&market.offered, 0, 0);
    sem_init(&market.taken, 0, 0);
    roles_run(market.takers + 1, trade, &market);
}

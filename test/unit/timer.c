#include "unit.h"

#include "runtime/parts/timer.h"

enum { TIMERS = 200 };
static Timers heap;
static Timer timers[TIMERS], *due[TIMERS];

static void set_up(void)
{
    timers_init(&heap);
}

SUITE(timer, .init = set_up);

Test(timer, fires_at_its_deadline_and_not_before)
{
    cr_assert_eq(heap.earliest, FOREVER);
    timer_start(&heap, &timers[0], 100);
    cr_assert_eq(timers_take_due(&heap, 99, due, TIMERS), 0);
    cr_assert_eq(timers_take_due(&heap, 100, due, TIMERS), 1);
    cr_assert_eq(due[0], &timers[0]);
    cr_assert(timer_stop(&timers[0]));
    cr_assert_eq(heap.earliest, FOREVER);
}

/* The model: each timer's deadline, or 0 while it is not in the heap. */
static Nanos model[TIMERS];

static Nanos model_earliest(void)
{
    Nanos earliest = FOREVER;
    for (int i = 0; i < TIMERS; i++)
        if (model[i])
            earliest = nanos_min(earliest, model[i]);
    return earliest;
}

static void fire_in_both(Nanos now, size_t capacity)
{
    size_t count = timers_take_due(&heap, now, due, capacity);
    REQUIRE(count <= capacity);
    for (size_t i = 0; i < count; i++) {
        Nanos *deadline = &model[due[i] - timers];
        REQUIRE(*deadline == model_earliest() && *deadline <= now);
        REQUIRE(timer_stop(due[i]));
        *deadline = 0;
    }
    REQUIRE(count == capacity || model_earliest() > now);
}

Test(timer, agrees_with_a_sorted_model)
{
    srandom(1);
    for (Nanos now = 1; now < 100000; now++) {
        long i = random() % TIMERS;
        if (random() % 8 == 0) {
            fire_in_both(now, random() % 6);
        } else if (model[i]) {
            REQUIRE(!timer_stop(&timers[i]));
            model[i] = 0;
        } else {
            model[i] = (now + random() % 500) | 7; /* so that some are equal */
            timer_start(&heap, &timers[i], model[i]);
        }
        REQUIRE(heap.earliest == model_earliest());
    }
}

static atomic_bool done;
static atomic_long taken;

static void *fire_until_done(void *argument)
{
    while (!done)
        taken += (long)timers_take_due(&heap, 1, due, TIMERS);
    return argument;
}

Test(timer, is_either_stopped_or_fired_in_a_race)
{
    pthread_t firer = thread_start(fire_until_done, NULL);
    long fired = 0;
    for (int round = 0; round < 1000 || !fired; round++) {
        for (int i = 0; i < TIMERS; i++)
            timer_start(&heap, &timers[i], 1);
        for (int i = 0; i < TIMERS; i++)
            fired += timer_stop(&timers[i]);
    }
    done = true;
    thread_join(firer);
    cr_assert_eq(fired, taken);
}

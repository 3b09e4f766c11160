#include "unit.h"

#include "runtime/parts/g.h"
#include "runtime/parts/runq.h"

SUITE(runq);

enum { GS = 100000, HALF = RUNQ_SLOTS / 2 };
static G gs[GS];
static RunQueue queue;
static GList overflow;

static void push_range(int first, int end)
{
    for (int i = first; i < end; i++)
        runq_push(&queue, &gs[i], &overflow);
}

static void expect_exactly(RunQueue *from, int first, int end)
{
    REQUIRE(runq_length(from) == (uint32_t)(end - first));
    for (int i = first; i < end; i++)
        REQUIRE(runq_pop(from) == &gs[i]);
    REQUIRE(!runq_pop(from));
}

Test(runq, is_first_in_first_out)
{
    push_range(0, RUNQ_SLOTS);
    cr_assert_null(overflow.first);
    expect_exactly(&queue, 0, RUNQ_SLOTS);
    cr_assert(runq_is_empty(&queue));
}

Test(runq, indexes_may_wrap)
{
    RunQueue thief = {.head = UINT32_MAX - 3, .tail = UINT32_MAX - 3};
    queue.head = queue.tail = UINT32_MAX - 10;
    push_range(0, 100);
    cr_assert_eq(runq_steal(&thief, &queue), &gs[0]);
    expect_exactly(&thief, 1, 50);
    expect_exactly(&queue, 50, 100);
}

Test(runq, overflow_takes_the_older_half_and_the_newcomer)
{
    push_range(0, RUNQ_SLOTS + 1);
    cr_assert_eq(overflow.count, HALF + 1);
    for (int i = 0; i < HALF; i++)
        REQUIRE(glist_pop(&overflow) == &gs[i]);
    cr_assert_eq(glist_pop(&overflow), &gs[RUNQ_SLOTS]);
    expect_exactly(&queue, HALF, RUNQ_SLOTS);
}

Test(runq, thief_takes_the_older_half_rounded_up)
{
    RunQueue thief = {.head = 0};
    cr_assert_null(runq_steal(&thief, &queue));
    for (int length = 1; length <= RUNQ_SLOTS; length++) {
        push_range(0, length);
        REQUIRE(runq_steal(&thief, &queue) == &gs[0]);
        expect_exactly(&thief, 1, (length + 1) / 2);
        expect_exactly(&queue, (length + 1) / 2, length);
    }
}

Test(runq, next_holds_one_g_apart_from_the_rest)
{
    RunQueue thief = {.head = 0};
    cr_assert_null(runq_swap_next(&queue, &gs[0]));
    cr_assert_eq(runq_swap_next(&queue, &gs[1]), &gs[0]);
    cr_assert_not(runq_is_empty(&queue));
    cr_assert_null(runq_pop(&queue));
    cr_assert_null(runq_steal(&thief, &queue));
    cr_assert_eq(runq_take_next(&queue), &gs[1]);
    cr_assert_null(runq_take_next(&queue));
}

static atomic_int times_run[GS], stolen;
static atomic_bool done;

static bool run(G *g)
{
    if (g)
        times_run[g - gs]++;
    return g;
}

static void *steal_until_done(void *own)
{
    while (!done) {
        stolen += run(runq_steal(own, &queue));
        run(runq_take_next(&queue));
        while (run(runq_pop(own)))
            continue;
    }
    return NULL;
}

static void offer_every_g(void)
{
    for (int i = 0; i < GS; i++) {
        G *displaced = i % 5 ? &gs[i] : runq_swap_next(&queue, &gs[i]);
        if (displaced)
            runq_push(&queue, displaced, &overflow);
        if (i % 3 == 0)
            run(runq_pop(&queue));
    }
    while (run(runq_take_next(&queue)) || run(runq_pop(&queue)) || run(glist_pop(&overflow)))
        continue;
}

Test(runq, racing_thieves_lose_and_duplicate_nothing)
{
    static RunQueue own[2];
    pthread_t first = thread_start(steal_until_done, &own[0]);
    pthread_t second = thread_start(steal_until_done, &own[1]);
    int rounds = 0;
    for (; rounds < 10 || !stolen; rounds++)
        offer_every_g();
    done = true;
    thread_join(first);
    thread_join(second);
    for (int i = 0; i < GS; i++)
        REQUIRE(times_run[i] == rounds);
}

#include "unit.h"

#include "runtime/sched/delay.h"

SUITE(delay);

static M m;
static P p;

/* Gs that wake each other in a cycle must each get their share of the samples. */
Test(delay, weights_add_up_for_each_g_of_a_cycle)
{
    enum { ROUNDS = 1 << 18, CYCLE_MAX = 8 };
    for (int is_brisk = 0; is_brisk < 2; is_brisk++) {
        p.is_brisk = is_brisk;
        for (int length = 1; length <= CYCLE_MAX; length++) {
            long sums[CYCLE_MAX] = {0};
            for (int i = 0; i < ROUNDS * length; i++)
                sums[i % length] += delay_draw(&m, &p);
            for (int i = 0; i < length; i++)
                cr_assert_lt(labs(sums[i] - ROUNDS), ROUNDS / 20);
        }
    }
}

Test(delay, every_wait_behind_long_runs_is_timed)
{
    p.pace.mean_run = SHORT_RUN;
    for (int i = 0; i < 100; i++)
        REQUIRE(delay_draw(&m, &p) == 1);
}

Test(delay, a_timed_wait_counts_for_its_weight)
{
    G g = {0};
    delay_begin(&g, 3);
    g.ready_at -= 10 * SECOND;
    delay_end(&m, &g);
    cr_assert_eq(m.delays.counts[DELAY_BUCKETS - 1], 3);
    cr_assert_geq(g.delay, 30 * SECOND);
    cr_assert_eq(m.delays.total, g.delay);
    cr_assert_eq(g.delay_weight, 0);
}

#include "unit.h"

#include "runtime/mechanism/gtable.h"
#include "runtime/mechanism/model.h"

enum { MANY = 5000 /* several tiers */ };
static M m;
static P ps[2];
static G *gs[MANY];

static void set_up(void)
{
    sched.config = (SchedConfig){.user_size = 64, .count_peak = true};
    arch_cpu_install(&m.cpu);
    m.cpu.context = &m.idle;
    m.p = &ps[0];
}

SUITE(gtable, .init = set_up);

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it takes g_free for GLib's */
static void allocate_many(void)
{
    for (int i = 0; i < MANY; i++)
        REQUIRE((gs[i] = g_alloc()));
}

static void free_many(void)
{
    for (int i = 0; i < MANY; i++)
        g_free(gs[i]);
}

Test(gtable, index_leads_to_its_g)
{
    allocate_many();
    for (int i = 0; i < MANY; i++)
        REQUIRE(g_at(i) == gs[i]);
    cr_assert_null(g_at(MANY));
}

Test(gtable, reused_g_keeps_its_room_but_not_its_state)
{
    G *g = g_alloc();
    g->pins = 1;
    g->cpu_time = SECOND;
    ((char *)g)[-1] = 'x';
    g_free(g);
    cr_assert_eq(g_alloc(), g);
    cr_assert(!g->pins && !g->cpu_time);
    cr_assert_eq(((char *)g)[-1], 'x');
}

Test(gtable, gs_that_die_on_one_p_serve_another)
{
    for (int round = 0; round < 10; round++) {
        m.p = &ps[0];
        allocate_many();
        m.p = &ps[1];
        free_many();
    }
    cr_assert_null(g_at(MANY + MANY / 10));
    cr_assert_eq(g_peak_count(), MANY);
    cr_assert_eq(m.counters.gs_made, 10 * MANY);
}

Test(gtable, works_without_a_p)
{
    m.p = NULL;
    allocate_many();
    free_many();
    allocate_many();
    cr_assert_null(g_at(MANY));
    cr_assert_eq(m.counters.gs_made, 2 * MANY);
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

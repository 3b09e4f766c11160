/* Made-up machines, on which one thread plays every M. */
#include "unit.h"

#include "runtime/mechanism/procs.h"
#include "runtime/sched/balance.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/steal.h"

enum { GROUPS = 4, SIZE = 4, PS = GROUPS * SIZE };

static M thief;
static G gs[MAX_PS];

static void set_up(void)
{
    cr_assert(procs_init(GROUPS, SIZE));
    procs_resize(PS, PS);
    thief.cpu.context = &thief.idle;
    arch_cpu_install(&thief.cpu);
}

SUITE(groups, .init = set_up);

static unsigned take_all_ps(void)
{
    unsigned count = 0;
    FOR_EACH_GROUP (group)
        while (idle_p_pop(group))
            count++;
    return count;
}

static void become_thief(unsigned id)
{
    take_all_ps();
    thief.p = &sched.ps[id];
    thief.group = thief.p->group;
}

static void locate(unsigned id, uint16_t node, uint16_t cache)
{
    P *p = &sched.ps[id];
    p->location = p->group->location = (Location){.node = node, .cache = cache};
}

static void give_work(unsigned id)
{
    ready_quietly(&sched.ps[id], &gs[id]);
}

Test(groups, every_p_has_an_id_of_its_own_however_many_there_come_to_be)
{
    for (unsigned procs = PS, had = 0; procs <= MAX_PS; had = procs, procs += 5) {
        procs_resize(procs, procs);
        cr_assert_eq(take_all_ps(), procs - had);
        for (unsigned id = 0; id < procs; id++)
            cr_assert(sched.ps[id].group && sched.ps[id].id == id);
    }
}

Test(groups, surplus_ps_retire_and_come_back)
{
    take_all_ps();
    procs_resize(SIZE + 1, PS);
    for (unsigned id = 0; id < PS; id++)
        idle_p_push(&sched.ps[id]);
    cr_assert_eq(take_all_ps(), SIZE + 1);
    procs_resize(PS, PS);
    cr_assert_eq(take_all_ps(), PS - SIZE - 1);
}

Test(groups, thief_tries_its_cache_and_then_its_node)
{
    become_thief(3);
    locate(0, 1, 1);
    locate(1, 1, 2);
    locate(2, 0, 3);
    locate(3, 1, 1);
    for (unsigned id = 0; id < 3; id++)
        give_work(id);
    for (unsigned id = 0; id < 3; id++)
        cr_assert_eq(steal_once(&thief), &gs[id]);
    cr_assert_null(steal_once(&thief));
}

Test(groups, thief_tries_its_group_and_then_the_nearest_that_asked)
{
    static const unsigned order[] = {1, 3 * SIZE, 2 * SIZE, SIZE};
    become_thief(0);
    locate(SIZE, 1, 2);
    locate(2 * SIZE, 0, 1);
    for (unsigned i = 0; i < COUNT_OF(order); i++) {
        give_work(order[i]);
        cr_assert_not(balance_ask(sched.ps[order[i]].group));
    }
    for (unsigned i = 0; i < COUNT_OF(order); i++)
        cr_assert_eq(steal_once(&thief), &gs[order[i]]);
    cr_assert_eq(balance_crowded(thief.group), 0);
}

Test(groups, thief_leaves_alone_a_group_that_has_not_asked)
{
    become_thief(0);
    give_work(SIZE);
    cr_assert_null(steal_once(&thief));
}

/* Each group has a spinner, so that none need be woken. */
static void level(unsigned crowded, unsigned count)
{
    const unsigned queued[GROUPS] = {2 * SIZE, 2 * SIZE, 0, 2 * SIZE};
    FOR_EACH_GROUP (group)
        group->spinning_count = 1;
    for (unsigned i = 0; i < count; i++)
        glist_push(&sched.groups[crowded].shared, &gs[i]);
    balance_level(queued, SECOND);
}

Test(groups, long_queue_is_shared_with_the_shortest)
{
    take_all_ps();
    level(1, 18 * SIZE);
    cr_assert_eq(sched.groups[2].shared.count, 10 * SIZE);
}

Test(groups, group_without_ps_hands_on_its_gs)
{
    procs_resize(SIZE, PS);
    level(2, 1);
    cr_assert_eq(sched.groups[0].shared.first, &gs[0]);
}

/* The census's estimator, on made-up traces. As in the census, a core tells all the writes of its
 * turn before the next core tells any of its own. */
#include "scripts/census/c/lines.h"
#include "test/unit/unit.h"

enum { CORES = 256, GROUP = 8, TURNS = 10, TURN_STEPS = 40, STEPS = TURNS * TURN_STEPS };

static void prepare(void)
{
    cr_assert(lines_init());
}

SUITE(census_lines, .init = prepare);

typedef void Step(int core, int step);

static void write_at(uintptr_t address, int core, int step, bool takes_lock)
{
    lines_write((Write){.address = address, .core = core + 1, .takes_lock = takes_lock},
                step * TRANSFER_TIME);
}

static void write_line(int line, int core, int step)
{
    write_at((uintptr_t)line * ARCH_CACHE_LINE, core, step, false);
}

static Traffic play(Step *take_step)
{
    for (int first = 0; first < STEPS; first += TURN_STEPS) {
        for (int core = 0; core < CORES; core++)
            for (int step = first; step < first + TURN_STEPS; step++)
                take_step(core, step);
        lines_settle((first + TURN_STEPS) * TRANSFER_TIME);
    }
    return lines_traffic();
}

static const Line *wall(void)
{
    const Line *line = NULL;
    lines_hottest(&line, 1, true);
    return line;
}

static void count_globally(int core, int step)
{
    write_line(0, core, step);
}

Test(census_lines, a_global_counter_moves_at_every_write)
{
    cr_assert_eq(play(count_globally).transfers, CORES * STEPS - 1);
    cr_assert_eq(wall()->transfers, CORES * STEPS - 1);
}

static void count_by_group(int core, int step)
{
    write_line(core / GROUP, core, step);
}

Test(census_lines, a_groups_counter_is_a_wall_at_the_groups_rate)
{
    cr_assert_eq(play(count_by_group).transfers, CORES * STEPS - CORES / GROUP);
    cr_assert_eq(wall()->transfers, GROUP * STEPS - 1);
}

static void count_alone(int core, int step)
{
    write_line(core, core, step);
}

Test(census_lines, a_private_line_never_moves)
{
    cr_assert_eq(play(count_alone).transfers, 0);
    cr_assert_null(wall());
}

/* In the middle of a turn, and to a core whose turn comes first. */
static void migrate_and_return(int core, int step)
{
    if (core == (step >= 50 && step < 210 ? 3 : 7))
        write_line(0, core, step);
}

Test(census_lines, a_line_that_migrates_moves_once_for_each_migration)
{
    cr_assert_eq(play(migrate_and_return).transfers, 2);
}

static void collide(int core, int step)
{
    write_line(core == 100 ? 0 : core, core, step);
}

Test(census_lines, a_collision_counts_but_is_no_wall)
{
    const Line *hottest = NULL;
    cr_assert_eq(play(collide).transfers, 2 * STEPS - 1);
    cr_assert_eq(lines_hottest(&hottest, 1, false), 1);
    cr_assert_null(wall());
}

static void update_under_lock(int core, int step)
{
    write_at(0, core, step, true);
    write_at(8, core, step, false);
    write_at(0, core, step, false);
    write_at((uintptr_t)(core + 1) * ARCH_CACHE_LINE, core, step, true);
}

Test(census_lines, a_short_critical_section_is_one_transfer_and_one_lock)
{
    Traffic traffic = play(update_under_lock);
    cr_assert_eq(traffic.transfers, CORES * STEPS - 1);
    cr_assert_eq(traffic.shared_locks, CORES * STEPS - 1);
}

static void count_in_fields_of_own(int core, int step)
{
    if (core < GROUP)
        write_at(ARCH_CACHE_LINE + core * 8, core, step, false);
    if (step % 100 == 0 && core < GROUP)
        write_line(0, core, step);
    if (step % 10 == 0 && core < GROUP)
        write_line(2, core, step);
}

Test(census_lines, false_sharing_counts_and_the_hottest_come_first)
{
    const Line *hottest[2];
    play(count_in_fields_of_own);
    cr_assert_eq(lines_hottest(hottest, 2, true), 2);
    cr_assert_eq(hottest[0]->typical.address / ARCH_CACHE_LINE, 1);
    cr_assert_eq(hottest[1]->typical.address / ARCH_CACHE_LINE, 2);
}

Test(census_lines, a_restart_remembers_who_has_a_line)
{
    play(count_globally);
    lines_restart();
    write_line(0, 0, STEPS);
    lines_settle((STEPS + 1) * TRANSFER_TIME);
    cr_assert_eq(lines_traffic().transfers, 1);
}

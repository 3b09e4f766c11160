/*
 * How many cores the process asks for. A child watches the kernel's threads: one that is
 * runnable shows as such whether or not a loaded machine has a core for it.
 */
#include "support/common.h"

#include <dirent.h>

static long is_runnable(const char *status)
{
    return strstr(status, "\nState:\tR") != NULL;
}

/* A helper thread may be runnable for a moment, but not in many samples running. Under an emulator
 * it is runnable in half of them. */
static void await_steady_demand(long cores)
{
    int excused = emulated() ? 10 : 0;
    for (int streak = 0, exact = 0; streak < 20; nap(MS)) {
        long demand = sum_over_tasks(getppid(), is_runnable);
        streak++;
        exact += demand == cores;
        if (demand < cores || streak - exact > excused)
            streak = exact = 0;
    }
}

/* With fewer Ps than processors, the Ps are the limit. Otherwise the kernel is, and up to four long
 * runs for each processor go on outside the Ps. */
static long expected_demand(long spinners)
{
    long processors = count_processors();
    if (!under_weft())
        return spinners;
    long limit = weft_procs() + (weft_procs() < processors ? 0 : 4 * processors);
    return spinners < limit ? spinners : limit;
}

static void check_demand_of_several_spinners(void)
{
    child_join(child_start(await_steady_demand, expected_demand(SEVERAL)));
}

/* One thread makes them all, so this also shows that work spreads. */
CASE(busy_threads_fill_the_ps)
{
    spinners_start(SEVERAL);
    check_demand_of_several_spinners();
    spinners_stop();
}

static void widen_every_task(long index UNUSED)
{
    cpu_set_t two;
    char path[32];
    CHECK_EQ(read(STDIN_FILENO, &two, sizeof two), sizeof two);
    snprintf(path, sizeof path, "/proc/%d/task", getppid());
    DIR *tasks = opendir(path);
    CHECK(tasks);
    for (struct dirent *task; (task = readdir(tasks));)
        sched_setaffinity((pid_t)strtol(task->d_name, NULL, 10), sizeof two, &two);
    closedir(tasks);
}

static void await_line(FILE *lines, const char *part)
{
    char line[256];
    do
        CHECK(fgets(line, sizeof line, lines));
    while (!strstr(line, part));
}

SCENARIO(spin_while_widened)
{
    Channel log = pipe_channel();
    FILE *lines = fdopen(log.reader, "r");
    MUST(dup2(log.writer, STDERR_FILENO));
    spinners_start(3L * SEVERAL);
    await_line(lines, "gomaxprocs=1 ");
    child_join(child_start(widen_every_task, 0));
    await_line(lines, "gomaxprocs=2 ");
}

static void spin_on_one_processor(long index UNUSED)
{
    cpu_set_t allowed, chosen = {0};
    Channel channel = pipe_channel();
    MUST(sched_getaffinity(0, sizeof allowed, &allowed));
    for (int cpu = 0; CPU_COUNT(&chosen) < 2; cpu++) {
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &chosen);
        if (CPU_COUNT(&chosen) == 1)
            MUST(sched_setaffinity(0, sizeof chosen, &chosen));
    }
    MUST(write(channel.writer, &chosen, sizeof chosen));
    MUST(dup2(channel.reader, STDIN_FILENO));
    MUST(unsetenv("GOMAXPROCS"));
    MUST(unsetenv("WEFT_STATS"));
    MUST(setenv("WEFT_SCHEDTRACE", "50", true));
    scenario_exec("spin_while_widened");
}

WEFT_CASE(default_number_of_ps_follows_the_affinity)
{
    require(count_processors() >= 2, "two processors");
    make_first_thread();
    child_join(child_start(spin_on_one_processor, 0));
}

static int fifo;
static atomic_int arrived, returned;
static atomic_bool done;

static void open_then_spin(long index UNUSED)
{
    arrived++;
    MUST(reopen(fifo, O_RDONLY));
    for (returned++; !done;)
        continue;
}

CASE(ps_still_limit_after_blocking_calls)
{
    fifo = fifo_create();
    Crowd crowd = crowd_start(SEVERAL, open_then_spin);
    AWAIT(arrived == SEVERAL);
    settle();
    MUST(reopen(fifo, O_WRONLY));
    AWAIT(returned == SEVERAL);
    check_demand_of_several_spinners();
    done = true;
    crowd_join(crowd);
}

static long activity(const char *status)
{
    return field_of(status, "voluntary_ctxt_switches") +
           field_of(status, "nonvoluntary_ctxt_switches");
}

static void await_stillness(long index UNUSED)
{
    long before;
    do {
        before = sum_over_tasks(getppid(), activity);
        nap(300 * MS);
    } while (sum_over_tasks(getppid(), is_runnable) ||
             sum_over_tasks(getppid(), activity) != before);
}

static void wait_forever(long way)
{
    static sem_t never_posted;
    switch (way % 4) {
    case 0:
        sem_wait(&never_posted);
        break;
    case 1:
        receive_byte(socket_channel().reader);
        break;
    case 2:
        reopen(fifo_create(), O_RDONLY);
        break;
    default:
        sleep(3600);
    }
    FAIL("wait %ld ended", way);
}

CASE(idle_process_never_runs)
{
    spinners_start(SEVERAL);
    crowd_start(8, wait_forever);
    spinners_stop();
    child_join(child_start(await_stillness, 0));
}

/* Runs the program that STRESS_SEED describes for STRESS_MS milliseconds. It prints each activity's
 * start and end, so the output of a hung run shows which are stuck. */
#include "stress.h"

typedef struct {
    const char *name;
    Activity *run;
    long percent; /* The chance of being in a program. */
} Entry;

/* Relays make most of the switches. */
static const Entry entries[] = {
    {"relay", relay, 100},    {"relay", relay, 80},     {"relay", relay, 50},
    {"locks", locks, 40},     {"locks", locks, 20},     {"timeouts", timeouts, 40},
    {"signals", signals, 35}, {"streams", streams, 30}, {"cancellation", cancellation, 30},
    {"queues", queues, 30},   {"forks", forks, 20},     {"churn", churn, 30},
    {"compute", compute, 15},
};

static atomic_bool has_time_run_out;

bool is_time_up(void)
{
    return has_time_run_out;
}

static void run_entry(void *unused UNUSED, long index)
{
    dprintf(STDOUT_FILENO, "start %s\n", entries[index].name);
    entries[index].run();
    dprintf(STDOUT_FILENO, "end %s\n", entries[index].name);
}

SCENARIO(mix)
{
    pthread_t threads[COUNT_OF(entries)];
    long count = 0;
    random_seed(number_from_environment("STRESS_SEED"));
    block(SIGNAL_AWAITED);
    block(SIGCHLD); /* Even unhandled, it can make the kernel end a wait with EINTR. */
    for (long i = 0; i < COUNT_OF(entries); i++)
        if (random_below(100) < entries[i].percent)
            threads[count++] = role_start(run_entry, NULL, i);
    nap(number_from_environment("STRESS_MS") * MS);
    has_time_run_out = true;
    dprintf(STDOUT_FILENO, "time is up\n");
    while (count)
        thread_join(threads[--count]);
}

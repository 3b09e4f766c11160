/* Another process pelts the workload with signals, from before its first thread. */
#include "test/programs/support/common.h"

#include "faults.h"

#define ORDEAL (1500 * MS)

typedef struct {
    atomic_bool must_stop;
    atomic_long sent, received;
} Tally;

static Tally *tally;
static pid_t victim;

static void endure(Body *harasser)
{
    tally = shared_memory(sizeof *tally);
    victim = getpid();
    workload_prepare();
    pid_t child = child_start(harasser, 0);
    long end = clock_read(CLOCK_MONOTONIC) + ORDEAL;
    while (clock_read(CLOCK_MONOTONIC) < end || !tally->sent)
        workload_run();
    tally->must_stop = true;
    child_join(child);
}

/* A long stop makes every M look stuck to sysmon. */
static void stop_and_continue(long index UNUSED)
{
    for (; !tally->must_stop; tally->sent++) {
        MUST(kill(victim, SIGSTOP));
        nap(tally->sent % 64 == 63 ? 120 * MS : tally->sent % 8 * MS / 10);
        MUST(kill(victim, SIGCONT));
        nap(tally->sent % 7 * MS / 2);
    }
}

SCENARIO(stopped_and_continued)
{
    endure(stop_and_continue);
}

static void count_signal(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    tally->received++;
}

static const int others[] = {SIGURG, SIGALRM, SIGPROF, SIGIO, SIGWINCH, SIGPIPE, SIGUSR2};

/* Real-time signals queue, so each must be counted. The others may merge. */
static void storm(long index UNUSED)
{
    enum { BURST = 64 };
    for (; !tally->must_stop; nap(MS)) {
        for (int i = 0; i < BURST && tally->sent - tally->received < BURST; i++) {
            int signal = SIGRTMIN + tally->sent % (SIGRTMAX - SIGRTMIN + 1);
            MUST(sigqueue(victim, signal, (union sigval){0}));
            MUST(kill(victim, others[tally->sent++ % COUNT_OF(others)]));
        }
    }
}

SCENARIO(signal_storm)
{
    for (long i = 0; i < COUNT_OF(others); i++)
        handle(others[i], do_nothing, SA_RESTART);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
        handle(signal, count_signal, SA_RESTART);
    endure(storm);
    AWAIT(tally->received >= tally->sent);
    CHECK_EQ(tally->received, tally->sent);
}

/* A program that is linked to a user of restartable sequences. */
#include "plugins/sequence.h"
#include "support/common.h"

enum { ADDITIONS = 200000 };

static long counters[CPU_SETSIZE];

static void add_many(long index UNUSED)
{
    volatile struct rseq *area = sequence_area();
    for (long done = 0, tries = 0; done < ADDITIONS; tries++) {
        unsigned cpu = area->cpu_id_start;
        CHECK_GE((int)area->cpu_id, 0);
        done += sequence_add_one(&counters[cpu], cpu);
        if (tries % (ADDITIONS / 10) == 0)
            reschedule();
    }
}

CASE(counters_for_each_processor_lose_nothing)
{
    long total = 0;
    require(sequence_area(), "rseq");
    Crowd crowd = crowd_start(SEVERAL, add_many);
    add_many(0);
    crowd_join(crowd);
    for (long cpu = 0; cpu < CPU_SETSIZE; cpu++)
        total += counters[cpu];
    CHECK_EQ(total, (SEVERAL + 1) * ADDITIONS);
}

static atomic_int entered, handled;

static void note_signal(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    handled = true;
}

static void spin_until_signalled(long index UNUSED)
{
    while (!handled)
        sequence_await_abort(&entered);
}

CASE(signal_aborts_a_critical_section)
{
    require(sequence_area(), "rseq");
    handle(SIGUSR1, note_signal, 0);
    pthread_t thread = thread_start(spin_until_signalled, 0);
    AWAIT(entered);
    /* The first may land between two sections. */
    while (pthread_tryjoin_np(thread, NULL)) {
        pthread_kill(thread, SIGUSR1);
        nap(MS);
    }
}

static void spin_until_preempted(long index UNUSED)
{
    sequence_await_abort(&entered);
}

CASE(preemption_aborts_a_critical_section)
{
    require(sequence_area(), "rseq");
    spinners_start(count_processors());
    crowd_run(SEVERAL, spin_until_preempted);
    spinners_stop();
}

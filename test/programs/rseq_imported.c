/* A program that is linked to a user of restartable sequences. */
#include "plugins/sequence.h"
#include "support/common.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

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

static void forbid_rseq_and_go_on(long index UNUSED)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rseq, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {COUNT_OF(steps), steps};
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0, "seccomp filters");
    reschedule();
    CHECK_GE((int)sequence_area()->cpu_id, 0);
}

CASE(filter_need_not_allow_the_call)
{
    require(sequence_area(), "rseq");
    for (int round = 0; round < 3; round++)
        crowd_run(SEVERAL, forbid_rseq_and_go_on);
}

/* State that weft can keep for a thread, or that is put back, costs no kernel thread. */
#include "support/common.h"

#include <linux/mempolicy.h>
#include <sys/personality.h>
#include <sys/prctl.h>

static pthread_barrier_t gathering;

static void gather(long index UNUSED)
{
    pthread_barrier_wait(&gathering);
    pthread_barrier_wait(&gathering);
}

static void check_offspring_are_unbound(void)
{
    pthread_barrier_init(&gathering, NULL, MANY + 1);
    Crowd crowd = crowd_start(MANY, gather);
    pthread_barrier_wait(&gathering);
    check_few_kernel_threads();
    pthread_barrier_wait(&gathering);
    crowd_join(crowd);
}

static long timer_slack(void)
{
    return syscall(SYS_prctl, PR_GET_TIMERSLACK);
}

static void reset_slack(long expected)
{
    MUST(prctl(PR_SET_TIMERSLACK, 7));
    MUST(prctl(PR_SET_TIMERSLACK, 0));
    CHECK_EQ(timer_slack(), expected);
}

SCENARIO(has_odd_timer_slack)
{
    CHECK_EQ(timer_slack(), 4321);
}

static void exec_with_odd_slack(long unused UNUSED)
{
    MUST(prctl(PR_SET_TIMERSLACK, 4321));
    reschedule();
    scenario_exec("has_odd_timer_slack");
}

static void exec_from_a_thread(long unused)
{
    thread_run(exec_with_odd_slack, unused);
}

static void keep_huge_slack(long slack)
{
    MUST(prctl(PR_SET_TIMERSLACK, slack));
    sched_yield();
    CHECK_EQ(timer_slack(), slack);
}

CASE(timer_slack_binds_nothing_and_is_passed_on)
{
    thread_run(keep_huge_slack, 5 * SECOND);
    MUST(prctl(PR_SET_TIMERSLACK, 1234));
    CHECK_EQ(strtol(read_text("/proc/self/timerslack_ns"), NULL, 10), 1234);
    check_offspring_are_unbound();
    thread_run(reset_slack, 1234);
    child_join(child_start(reset_slack, 1234));
    child_join(child_start(exec_from_a_thread, 0));
}

CASE(memory_policy_that_is_put_back)
{
    int mode;
    require(!syscall(SYS_get_mempolicy, &mode, NULL, 0, NULL, 0) && mode == MPOL_DEFAULT,
            "the default memory policy");
    make_first_thread();
    MUST(syscall(SYS_set_mempolicy, MPOL_LOCAL, NULL, 0));
    MUST(syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0));
    check_offspring_are_unbound();
}

static void change_personality_and_back(long unused UNUSED)
{
    MUST(personality(MUST(personality(personality(~0U) ^ ADDR_NO_RANDOMIZE))));
    check_offspring_are_unbound();
}

CASE(personality_that_is_put_back)
{
    thread_run(change_personality_and_back, 0);
}

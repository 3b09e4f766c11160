/* State that weft can keep for a thread, or that is put back, costs no kernel thread. */
#include "support/common.h"
#include "support/filter.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/mempolicy.h>
#include <linux/seccomp.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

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

CASE(timer_slack_from_before_the_first_thread_can_be_reset)
{
    long initial = timer_slack();
    MUST(prctl(PR_SET_TIMERSLACK, 1234));
    make_first_thread();
    reset_slack(initial);
}

static void set_slack_while_bound(long unused UNUSED)
{
    int persona = MUST(personality(personality(~0U) ^ ADDR_NO_RANDOMIZE));
    MUST(prctl(PR_SET_TIMERSLACK, 1234));
    MUST(personality(persona));
    check_offspring_are_unbound();
}

CASE(timer_slack_keeps_no_thread_bound)
{
    thread_run(set_slack_while_bound, 0);
}

static void check_slack(long expected)
{
    CHECK_EQ(timer_slack(), expected);
}

/* A filtered thread's child takes it from the kernel thread, as the thread's sleeps do. */
static void set_slack_and_be_bound(long slack)
{
    MUST(prctl(PR_SET_TIMERSLACK, slack));
    filter_install((Rule){.number = SYS_acct, .verdict = SECCOMP_RET_ERRNO | EPERM}, 0);
    child_join(child_start(check_slack, slack));
}

CASE(timer_slack_goes_with_a_thread_that_is_bound_later)
{
    thread_run(set_slack_and_be_bound, 1234);
}

static void set_policy(int policy)
{
    struct sched_param parameters = {sched_get_priority_min(policy)};
    require(!sched_setscheduler(0, policy, &parameters), "a real-time policy");
}

static void leave_real_time(long expected)
{
    CHECK_EQ(timer_slack(), 0);
    set_policy(SCHED_OTHER);
    CHECK_EQ(timer_slack(), expected);
}

static void visit_real_time(long unused UNUSED)
{
    long initial = timer_slack();
    MUST(prctl(PR_SET_TIMERSLACK, 1234));
    set_policy(SCHED_FIFO);
    require(timer_slack() == 0, "a kernel that gives real-time threads no slack");
    thread_run(leave_real_time, 0);
    leave_real_time(initial);
    check_offspring_are_unbound();
}

CASE(timer_slack_is_reset_by_a_real_time_policy)
{
    thread_run(visit_real_time, 0);
}

static void be_nicer(long nice)
{
    MUST(setpriority(PRIO_PROCESS, 0, (int)nice + 1));
    CHECK_EQ(getpriority(PRIO_PROCESS, 0), nice + 1);
}

static void be_bound_and_no_nicer(long nice)
{
    MUST(personality(personality(~0U) ^ ADDR_NO_RANDOMIZE));
    CHECK_EQ(getpriority(PRIO_PROCESS, 0), nice);
}

/* There the value has no effect, and the kernel leaves it out of a thread's attributes. */
CASE(nice_value_in_a_real_time_process_is_not_taken_for_unchanged)
{
    long nice = getpriority(PRIO_PROCESS, 0);
    require(nice < PRIO_MAX - 1, "room to be nicer");
    set_policy(SCHED_RR);
    thread_run(be_nicer, nice);
    thread_run(be_bound_and_no_nicer, nice);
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

static sem_t is_pinned, is_put_back;

static void pin_and_await_release(long unused UNUSED)
{
    cpu_set_t one = {0};
    CPU_SET(MUST(sched_getcpu()), &one);
    MUST(sched_setaffinity(0, sizeof one, &one));
    MUST(sem_post(&is_pinned));
    semaphore_take(&is_put_back);
    check_offspring_are_unbound();
}

CASE(affinity_that_another_thread_puts_back)
{
    cpu_set_t all;
    MUST(sched_getaffinity(0, sizeof all, &all));
    sem_init(&is_pinned, 0, 0);
    sem_init(&is_put_back, 0, 0);
    pthread_t thread = thread_start(pin_and_await_release, 0);
    semaphore_take(&is_pinned);
    CHECK_EQ(pthread_setaffinity_np(thread, sizeof all, &all), 0);
    MUST(sem_post(&is_put_back));
    thread_join(thread);
}

static void restate_credentials(long unused UNUSED)
{
    CHECK_EQ(setfsuid(-1), geteuid());
    CHECK_EQ(setfsgid(getegid()), getegid());
    MUST(prctl(PR_SET_KEEPCAPS, 0));
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    check_offspring_are_unbound();
}

CASE(credentials_that_stay_as_they_are)
{
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    thread_run(restate_credentials, 0);
}

static void act_for_nobody_and_back(long unused UNUSED)
{
    setfsgid(NOBODY);
    MUST(syscall(SYS_setresuid, -1, NOBODY, -1));
    MUST(syscall(SYS_setresuid, -1, 0, -1));
    reschedule();
    CHECK_EQ(setfsgid(0), NOBODY);
    check_offspring_are_unbound();
    CHECK_EQ(seteuid(NOBODY), 0);
    CHECK_EQ(setfsuid(-1), NOBODY);
}

CASE(credentials_that_are_put_back)
{
    require(geteuid() == 0 && getegid() == 0, "root");
    require(prctl(PR_GET_SECCOMP) == 0, "no seccomp filter");
    thread_run(act_for_nobody_and_back, 0);
}

static void put_ids_back_but_keep_flag(long unused UNUSED)
{
    setfsuid(NOBODY);
    MUST(prctl(PR_SET_KEEPCAPS, 1));
    setfsuid(0);
    reschedule();
    CHECK_EQ(prctl(PR_GET_KEEPCAPS), 1);
}

static void put_ids_back_after_others_changed(long unused UNUSED)
{
    setfsuid(NOBODY);
    pthread_barrier_wait(&gathering);
    pthread_barrier_wait(&gathering);
    setfsuid(0);
    reschedule();
    CHECK_EQ(prctl(PR_GET_KEEPCAPS), 0);
}

CASE(ids_that_are_put_back_leave_other_credentials_apart)
{
    require(geteuid() == 0, "root");
    thread_run(put_ids_back_but_keep_flag, 0);
    pthread_barrier_init(&gathering, NULL, 2);
    pthread_t thread = thread_start(put_ids_back_after_others_changed, 0);
    pthread_barrier_wait(&gathering);
    MUST(prctl(PR_SET_KEEPCAPS, 1));
    pthread_barrier_wait(&gathering);
    thread_join(thread);
}

/* Each Thread is at times the only one that has the process's own ids. */
static void change_ids_and_back(long index)
{
    for (int i = 0; i < 6; i++) {
        CHECK_EQ(setfsuid(1 + index), 0);
        sched_yield();
        CHECK_EQ(setfsuid(0), 1 + index);
        sched_yield();
    }
}

CASE(ids_stay_with_their_threads_while_those_come_and_go)
{
    require(geteuid() == 0, "root");
    for (int round = 0; round < 50; round++) {
        Crowd crowd = crowd_start(2, change_ids_and_back);
        change_ids_and_back(2);
        crowd_join(crowd);
    }
}

enum { OUTER_GROUP = 5000, OUTER_ROOT = 100000 };

static char guarded_path[64];

/* The file has no name, but an `open` through /proc is checked against its mode all the same. */
static int make_guarded_file(mode_t mode)
{
    int fd = MUST(memfd_create("guarded", 0));
    MUST(fchmod(fd, mode));
    MUST(snprintf(guarded_path, sizeof guarded_path, "/proc/self/fd/%d", fd));
    return fd;
}

static void check_guarded_file_is_refused(void)
{
    reschedule();
    CHECK_EQ(open(guarded_path, O_RDONLY), -1);
    CHECK_EQ(errno, EACCES);
}

static void replace_groups_with_nobody(long unused UNUSED)
{
    MUST(close(MUST(open(guarded_path, O_RDONLY))));
    MUST(syscall(SYS_setgroups, 1, &(gid_t){NOBODY}));
    check_guarded_file_is_refused();
}

static void enter_namespace_with_unmapped_group(long unused UNUSED)
{
    MUST(setgroups(1, &(gid_t){OUTER_GROUP}));
    if (unshare(CLONE_NEWUSER))
        _exit(EXIT_SKIPPED);
    MUST(raise(SIGSTOP));
    MUST(setresgid(0, 0, 0));
    MUST(setresuid(0, 0, 0));
    thread_run(replace_groups_with_nobody, 0);
}

static void map_ids(pid_t child, const char *map)
{
    char path[64];
    MUST(snprintf(path, sizeof path, "/proc/%d/%s", child, map));
    int fd = MUST(open(path, O_WRONLY));
    MUST(dprintf(fd, "0 %d 65536", OUTER_ROOT));
    MUST(close(fd));
}

/* The kernel shows both as 65534. */
CASE(unmapped_group_is_not_taken_for_nobody)
{
    int status;
    require(geteuid() == 0, "root");
    MUST(fchown(make_guarded_file(S_IRGRP), 0, OUTER_GROUP));
    make_first_thread();
    pid_t child = child_start(enter_namespace_with_unmapped_group, 0);
    MUST(waitpid(child, &status, WUNTRACED));
    require(WIFSTOPPED(status), "user namespaces");
    map_ids(child, "uid_map");
    map_ids(child, "gid_map");
    MUST(kill(child, SIGCONT));
    child_join(child);
}

static void drop_capabilities(long unused UNUSED)
{
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    MUST(syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0},
                 none));
    check_guarded_file_is_refused();
}

SCENARIO(drops_capabilities_in_a_thread)
{
    make_guarded_file(0);
    thread_run(drop_capabilities, 0);
}

static void exec_where_credentials_cannot_be_read(long unused UNUSED)
{
    filter_install((Rule){.number = SYS_capget, .verdict = SECCOMP_RET_ERRNO | EPERM}, 0);
    filter_install((Rule){.number = SYS_setfsuid, .verdict = SECCOMP_RET_KILL_PROCESS}, 0);
    scenario_exec("drops_capabilities_in_a_thread");
}

CASE(capabilities_stay_dropped_under_a_filter_that_hides_them)
{
    make_first_thread();
    child_join(child_start(exec_where_credentials_cannot_be_read, 0));
}

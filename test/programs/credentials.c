/* glibc's setuid family changes every kernel thread, whatever it is doing. */
#include "support/waits.h"

#include "support/filter.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

static const Wait *_Atomic starting;

static void wait_for_ever(long prepared)
{
    const Wait *wait = atomic_exchange(&starting, NULL);
    CHECK_EQ(TEMP_FAILURE_RETRY(wait->call((int)prepared)), -1);
    FAIL("%s ended", wait->name);
}

static void start_waiter(const Wait *wait, int prepared)
{
    starting = wait;
    thread_start(wait_for_ever, prepared);
    AWAIT(!starting);
}

static void bind_and_sleep(long index UNUSED)
{
    MUST(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}));
    nap(3600 * SECOND);
}

static void start_threads_of_every_kind(void)
{
    require(geteuid() == 0, "root");
    for_each_wait(start_waiter);
    thread_start(bind_and_sleep, 0);
    spinners_start(2);
    settle();
}

static long is_privileged(const char *status)
{
    return !strstr(status, "\nUid:\t65534\t65534\t65534\t65534\n") ||
           !strstr(status, "\nGid:\t65534\t65534\t65534\t65534\n") ||
           !strstr(status, "\nGroups:\t65534 \n") || !strstr(status, "\nCapPrm:\t0000000000000000");
}

static void drop_everything(long index UNUSED)
{
    MUST(setgroups(1, &(gid_t){NOBODY}));
    MUST(setgid(NOBODY));
    MUST(setuid(NOBODY));
}

static void await_word_and_inspect(long fd)
{
    receive_byte((int)fd);
    CHECK_EQ(sum_over_tasks(getppid(), is_privileged), 0);
}

CASE(setuid_leaves_no_kernel_thread_privileged)
{
    Channel word = pipe_channel();
    start_threads_of_every_kind();
    pid_t inspector = child_start(await_word_and_inspect, word.reader);
    thread_run(drop_everything, 0);
    send_byte(word.writer, 'x');
    child_join(inspector);
    CHECK_ERRNO(setuid(0), EPERM);
}

static void drop_everything_raw(void)
{
    MUST(syscall(SYS_setgroups, 1, &(gid_t){NOBODY}));
    MUST(syscall(SYS_setresgid, NOBODY, NOBODY, NOBODY));
    MUST(syscall(SYS_setresuid, NOBODY, NOBODY, NOBODY));
}

static atomic_int dropped;

static void drop_and_stay(long index UNUSED)
{
    drop_everything_raw();
    dropped++;
    pause();
}

static long is_live_and_privileged(const char *status)
{
    return !strstr(status, "\nState:\tZ") && is_privileged(status);
}

/* A kernel thread outlasts its join by a moment, natively too. */
static void await_no_privilege(long process)
{
    AWAIT(!sum_over_tasks((pid_t)process, is_live_and_privileged));
}

CASE(raw_calls_by_every_thread_leave_none_privileged)
{
    Channel word = pipe_channel();
    require(geteuid() == 0, "root");
    pid_t inspector = child_start(await_word_and_inspect, word.reader);
    crowd_start(SEVERAL, drop_and_stay);
    drop_everything_raw();
    AWAIT(dropped == SEVERAL);
    send_byte(word.writer, 'x');
    child_join(inspector);
}

static void stay_root_until_told(long fd)
{
    receive_byte((int)fd);
    CHECK_EQ(geteuid(), 0);
}

CASE(privileges_end_with_the_last_thread_that_has_them)
{
    Channel word = pipe_channel();
    require(geteuid() == 0, "root");
    pthread_t root = thread_start(stay_root_until_told, word.reader);
    thread_start(drop_and_stay, 0);
    drop_everything_raw();
    AWAIT(dropped);
    send_byte(word.writer, 'x');
    thread_join(root);
    child_join(child_start(await_no_privilege, getpid()));
    MUST(setuid(NOBODY));
}

static void drop_after_joining(long first)
{
    thread_join((pthread_t)first);
    drop_everything_raw();
    child_join(child_start(await_no_privilege, getpid()));
    exit(0);
}

CASE(privileges_of_the_first_thread_end_with_it)
{
    require(geteuid() == 0, "root");
    thread_start(drop_after_joining, (long)pthread_self());
    MUST(syscall(SYS_setresgid, 1, 1, 1));
    pthread_exit(NULL);
}

static void expect_user(long user)
{
    for (int round = 0; round < 3; round++) {
        CHECK_EQ(geteuid(), user);
        reschedule();
    }
}

CASE(seteuid_may_go_back_and_forth)
{
    start_threads_of_every_kind();
    for (int round = 0; round < 4; round++) {
        uid_t user = round % 2 ? 0 : NOBODY;
        MUST(seteuid(user));
        thread_run(expect_user, user);
    }
}

static void fail_to_regain_root(long index UNUSED)
{
    CHECK_ERRNO(setuid(0), EPERM);
    MUST(setuid(getuid()));
}

CASE(threads_may_all_call_at_once)
{
    drop_root();
    crowd_run(SEVERAL, fail_to_regain_root);
}

static long has_left_the_root_group(const char *status)
{
    CHECK_EQ(field_of(status, "Gid"), NOBODY);
    return 1;
}

static void check_groups_of(long process)
{
    CHECK_GE(sum_over_tasks((pid_t)process, has_left_the_root_group), 1);
}

/* How a daemon drops root: it keeps a capability for the calls that follow setuid. */
CASE(lone_thread_may_use_a_capability_kept_across_setuid)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {
        {.effective = 1 << CAP_SETGID, .permitted = 1 << CAP_SETGID}};
    require(geteuid() == 0, "root");
    make_first_thread();
    AWAIT(own_status("Threads") == 1);
    MUST(prctl(PR_SET_KEEPCAPS, 1));
    MUST(setuid(NOBODY));
    MUST(syscall(SYS_capset, &header, sets));
    MUST(setgid(NOBODY));
    child_join(child_start(check_groups_of, getpid()));
}

static void outlive_and_drop(long first)
{
    thread_join((pthread_t)first);
    drop_everything_raw();
    child_join(child_start(await_no_privilege, getpid()));
    _exit(0);
}

static void end_first_thread_filtered(long unused UNUSED)
{
    thread_start(outlive_and_drop, (long)pthread_self());
    filter_install((Rule){.number = SYS_setresuid, .verdict = SECCOMP_RET_KILL_PROCESS}, 0);
    syscall(SYS_exit, 1);
}

CASE(filtered_first_thread_leaves_no_privilege_behind)
{
    require(geteuid() == 0, "root");
    make_first_thread();
    child_join(child_start(end_first_thread_filtered, 0));
}

static void become_nobody_alone(long unused UNUSED)
{
    MUST(syscall(SYS_setresuid, NOBODY, NOBODY, NOBODY));
}

CASE(thread_that_has_been_joined_has_no_say_in_a_change)
{
    require(geteuid() == 0, "root");
    for (gid_t group = 1; group <= MANY; group++) {
        thread_run(become_nobody_alone, 0);
        MUST(setegid(group));
    }
}

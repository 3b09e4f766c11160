/* State that the kernel keeps for each thread follows that thread and its offspring, and reaches
 * no other. */
#include "support/common.h"
#include "support/filter.h"

#include <linux/capability.h>
#include <linux/mempolicy.h>
#include <linux/seccomp.h>
#include <sys/fsuid.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

static void (*change)(void);
static long (*observe)(void); /* through the kernel's behaviour where it can */
static long original, changed;
static atomic_bool done;

static void keep_observing(long expected)
{
    for (int round = 0; round < 10; round++) {
        CHECK_EQ(observe(), expected);
        reschedule();
    }
}

static void stand_by(long index UNUSED)
{
    while (!done)
        keep_observing(original);
}

static void change_and_keep(long index UNUSED)
{
    change();
    changed = observe();
    CHECK(changed != original);
    keep_observing(changed);
    thread_run(keep_observing, changed);
    child_join(child_start(keep_observing, changed));
}

/* Blocking calls need new kernel threads, which must not be copies of the changed one. */
static void block_and_observe(long index UNUSED)
{
    child_join(child_start(nap, 5 * MS));
    keep_observing(original);
}

static void check_isolation(void (*how_to_change)(void), long (*how_to_observe)(void))
{
    change = how_to_change;
    observe = how_to_observe;
    original = observe();
    Crowd bystanders = crowd_start(SEVERAL, stand_by);
    pthread_t changer = thread_start(change_and_keep, 0);
    crowd_run(SEVERAL, block_and_observe);
    thread_join(changer);
    crowd_run(2 * SEVERAL, block_and_observe);
    done = true;
    crowd_join(bystanders);
    keep_observing(original);
}

static void pin_to_each_cpu(void)
{
    cpu_set_t allowed;
    MUST(sched_getaffinity(0, sizeof allowed, &allowed));
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        cpu_set_t one = {0};
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        CPU_SET(cpu, &one);
        MUST(sched_setaffinity(0, sizeof one, &one));
        reschedule();
        CHECK_EQ(sched_getcpu(), cpu);
    }
}

CASE(affinity)
{
    require(count_processors() > 1, "two processors");
    check_isolation(pin_to_each_cpu, count_processors);
}

static long timer_slack(void)
{
    return syscall(SYS_prctl, PR_GET_TIMERSLACK);
}

static long wanted_slack;

static void set_slack(void)
{
    MUST(prctl(PR_SET_TIMERSLACK, wanted_slack));
    nap(MS);
}

CASE(timer_slack)
{
    static const long values[] = {1, MS};
    for (long i = 0; i < COUNT_OF(values); i++) {
        done = false;
        wanted_slack = values[i];
        check_isolation(set_slack, timer_slack);
    }
}

static long memory_policy(void)
{
    int mode;
    return syscall(SYS_get_mempolicy, &mode, NULL, 0, NULL, 0) ? -1 : mode;
}

static void prefer_local_memory(void)
{
    MUST(syscall(SYS_set_mempolicy, MPOL_LOCAL, NULL, 0));
}

CASE(memory_policy)
{
    require(memory_policy() == MPOL_DEFAULT, "the default memory policy");
    check_isolation(prefer_local_memory, memory_policy);
}

static long persona(void)
{
    return personality(~0U);
}

static void flip_randomization(void)
{
    MUST(personality(persona() ^ ADDR_NO_RANDOMIZE));
}

CASE(personality)
{
    check_isolation(flip_randomization, persona);
}

static long niceness(void)
{
    return getpriority(PRIO_PROCESS, 0);
}

static void be_nicer(void)
{
    MUST(setpriority(PRIO_PROCESS, gettid(), (int)niceness() + 1));
}

CASE(priority)
{
    require(niceness() < 19, "room to be nicer");
    check_isolation(be_nicer, niceness);
}

static long policy(void)
{
    return sched_getscheduler(0);
}

static void set_batch_policy(pthread_t thread)
{
    CHECK_EQ(pthread_setschedparam(thread, SCHED_BATCH, &(struct sched_param){0}), 0);
}

static void become_batch(void)
{
    set_batch_policy(pthread_self());
}

CASE(policy)
{
    check_isolation(become_batch, policy);
}

static void unshare_directory(void)
{
    MUST(unshare(CLONE_FS));
    MUST(chdir("/proc/sys"));
}

static long directory(void)
{
    struct stat status;
    MUST(stat(".", &status));
    return (long)status.st_ino;
}

CASE(working_directory)
{
    check_isolation(unshare_directory, directory);
}

static int open_fd;

static void unshare_descriptors(void)
{
    MUST(unshare(CLONE_FILES));
    MUST(close(open_fd));
}

static long descriptor_flags(void)
{
    return fcntl(open_fd, F_GETFD);
}

CASE(descriptor_table)
{
    open_fd = file_open(0);
    check_isolation(unshare_descriptors, descriptor_flags);
}

static void enter_new_namespace(void)
{
    require(unshare(CLONE_NEWUTS) == 0, "CAP_SYS_ADMIN");
    MUST(sethostname("elsewhere", strlen("elsewhere")));
}

static long is_elsewhere(void)
{
    char name[HOST_NAME_MAX + 1];
    MUST(gethostname(name, sizeof name));
    return strcmp(name, "elsewhere") == 0;
}

CASE(uts_namespace)
{
    check_isolation(enter_new_namespace, is_elsewhere);
}

static void forbid_getsid(unsigned flags)
{
    filter_install((Rule){.number = SYS_getsid, .verdict = SECCOMP_RET_ERRNO | EPERM}, flags);
}

static void filter_own_calls(void)
{
    forbid_getsid(0);
}

static long is_filtered(void)
{
    return getsid(0) == -1;
}

CASE(seccomp_filter)
{
    check_isolation(filter_own_calls, is_filtered);
}

static void forgo_privileges(void)
{
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
}

static long has_forgone_privileges(void)
{
    return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
}

CASE(no_new_privileges)
{
    require(!has_forgone_privileges(), "no_new_privs to be off");
    check_isolation(forgo_privileges, has_forgone_privileges);
}

static void change_user(void)
{
    MUST(syscall(SYS_setuid, NOBODY));
}

static long user(void)
{
    return geteuid();
}

CASE(raw_setuid)
{
    require(geteuid() == 0, "root");
    check_isolation(change_user, user);
}

static void change_file_user(void)
{
    setfsuid(NOBODY);
}

static long file_user(void)
{
    return setfsuid(-1);
}

CASE(setfsuid)
{
    require(geteuid() == 0, "root");
    check_isolation(change_file_user, file_user);
}

static struct __user_cap_header_struct own_thread = {.version = _LINUX_CAPABILITY_VERSION_3};

static void drop_capabilities(void)
{
    MUST(syscall(SYS_capset, &own_thread, (struct __user_cap_data_struct[2]){0}));
}

static long capabilities(void)
{
    struct __user_cap_data_struct sets[2] = {0};
    MUST(syscall(SYS_capget, &own_thread, sets));
    return sets[0].effective;
}

CASE(capabilities)
{
    require(capabilities(), "a capability");
    check_isolation(drop_capabilities, capabilities);
}

static pthread_barrier_t barrier;

static void observe_after_the_barrier(long expected)
{
    pthread_barrier_wait(&barrier);
    keep_observing(expected);
}

CASE(one_thread_may_change_another)
{
    observe = policy;
    original = observe();
    pthread_barrier_init(&barrier, NULL, 3);
    pthread_t target = thread_start(observe_after_the_barrier, SCHED_BATCH);
    pthread_t bystander = thread_start(observe_after_the_barrier, original);
    settle();
    set_batch_policy(target);
    observe_after_the_barrier(original);
    thread_join(target);
    thread_join(bystander);
}

static void expect_the_filter(long index UNUSED)
{
    observe_after_the_barrier(true);
}

CASE(process_wide_filter_reaches_every_thread)
{
    observe = is_filtered;
    pthread_barrier_init(&barrier, NULL, SEVERAL + 1);
    Crowd crowd = crowd_start(SEVERAL, expect_the_filter);
    forbid_getsid(SECCOMP_FILTER_FLAG_TSYNC);
    expect_the_filter(0);
    crowd_join(crowd);
    thread_run(keep_observing, true);
}

static void answer_for_the_kernel(int signal UNUSED, siginfo_t *info, void *context)
{
    CHECK_EQ(info->si_syscall, SYS_getsid);
    CHECK_EQ(info->si_errno, 5);
    context_set_result(context, 42);
}

static void trap_own_call(long index UNUSED)
{
    filter_install((Rule){.number = SYS_getsid, .verdict = SECCOMP_RET_TRAP | 5}, 0);
    CHECK_EQ(getsid(0), 42);
    CHECK_EQ(generate_call()(SYS_getsid, 0, 0, 0, 0), 42);
}

CASE(filter_may_trap_to_the_handler_of_the_program)
{
    handle(SIGSYS, answer_for_the_kernel, 0);
    thread_run(trap_own_call, 0);
}

static void change_nothing(long index UNUSED)
{
    cpu_set_t cpus;
    MUST(sched_getaffinity(0, sizeof cpus, &cpus));
    MUST(sched_setaffinity(0, sizeof cpus, &cpus));
    MUST(setpriority(PRIO_PROCESS, 0, (int)niceness()));
    MUST(sched_setscheduler(0, (int)policy(), &(struct sched_param){0}));
    MUST(unshare(0));
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

CASE(call_that_changes_nothing_costs_no_kernel_thread)
{
    pthread_barrier_init(&barrier, NULL, MANY + 1);
    Crowd crowd = crowd_start(MANY, change_nothing);
    pthread_barrier_wait(&barrier);
    check_few_kernel_threads();
    pthread_barrier_wait(&barrier);
    crowd_join(crowd);
}

static void reuse_in_own_table(long fd)
{
    MUST(unshare(CLONE_FILES));
    MUST(close((int)fd));
    CHECK_EQ(open("/proc/thread-self/comm", O_RDONLY), fd);
}

CASE(number_reused_in_an_unshared_table_keeps_its_meaning_for_others)
{
    Channel channel = pipe_channel();
    thread_run(reuse_in_own_table, channel.writer);
    send_byte(channel.writer, 'x');
    CHECK_EQ(bytes_queued(channel.reader), 1);
    CHECK_EQ(receive_byte(channel.reader), 'x');
}

enum { CLOSING_ROUNDS = 10, POLLED_AT_ONCE = 50 };
static Channel watched[6 * POLLED_AT_ONCE];

static void close_under_a_filter(long index UNUSED)
{
    filter_install((Rule){.number = SYS_acct, .verdict = SECCOMP_RET_ERRNO | EPERM}, 0);
    for (int round = 0; round < CLOSING_ROUNDS; round++) {
        pthread_barrier_wait(&barrier);
        for (long i = 0; i < COUNT_OF(watched); i++) {
            send_byte(watched[i].writer, 'x');
            MUST(close(watched[i].reader));
            MUST(close(watched[i].writer));
        }
        pthread_barrier_wait(&barrier);
    }
}

static void open_and_poll(Channel *channels)
{
    struct pollfd entries[POLLED_AT_ONCE];
    for (int i = 0; i < POLLED_AT_ONCE; i++) {
        channels[i] = pipe_channel();
        entries[i] = (struct pollfd){.fd = channels[i].reader, .events = POLLIN};
    }
    CHECK_EQ(poll(entries, POLLED_AT_ONCE, 1), 0);
}

/* Sysmon deregisters for a filtered thread, and also polls for a P that only computes. */
CASE(filtered_thread_may_close_descriptors_with_events_pending)
{
    long open_before = count_open_descriptors();
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t closer = thread_start(close_under_a_filter, 0);
    for (int round = 0; round < CLOSING_ROUNDS; round++) {
        for (long i = 0; i < COUNT_OF(watched); i += POLLED_AT_ONCE)
            open_and_poll(&watched[i]);
        spinners_start(1);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        spinners_stop();
    }
    thread_join(closer);
    CHECK_EQ(count_open_descriptors(), open_before);
}

static char long_message[4 * MIB];
static pthread_t bound_writer;

static void rename_writer_and_drain(long fd)
{
    await_events((int)fd, POLLIN);
    settle();
    CHECK_EQ(pthread_setname_np(bound_writer, "renamed"), 0);
    settle();
    drain((int)fd, sizeof long_message);
}

CASE(renaming_a_bound_thread_does_not_shorten_its_write)
{
    Channel channel = socket_channel();
    bound_writer = pthread_self();
    pthread_t reader = thread_start(rename_writer_and_drain, channel.reader);
    MUST(setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 1));
    CHECK_EQ(send(channel.writer, long_message, sizeof long_message, 0), sizeof long_message);
    thread_join(reader);
}

static pthread_mutex_t idle_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t idle_condition = PTHREAD_COND_INITIALIZER;
static long idle_turn;

static void take_turns_at(long policy, long first)
{
    pthread_mutex_lock(&idle_mutex);
    for (long turn = first; turn < 20; turn += 2) {
        while (idle_turn != turn)
            pthread_cond_wait(&idle_condition, &idle_mutex);
        CHECK_EQ(sched_getscheduler(0), policy);
        idle_turn++;
        pthread_cond_signal(&idle_condition);
    }
    pthread_mutex_unlock(&idle_mutex);
}

static void take_turns_when_idle(long first)
{
    take_turns_at(SCHED_IDLE, first);
}

static void become_idle_and_make_a_player(long first)
{
    MUST(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}));
    thread_run(take_turns_when_idle, first);
}

/* Such a thread leaves its home for each wait and wake-up, and must come back. */
CASE(idle_threads_keep_their_policy_across_waits)
{
    pthread_t thread = thread_start(become_idle_and_make_a_player, 1);
    take_turns_at(sched_getscheduler(0), 0);
    thread_join(thread);
}

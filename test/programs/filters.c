/* A seccomp filter that fits the program fits it under weft, and acts on the right thread. */
#include "support/common.h"

#include "support/filter.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>

#define ALLOW(name)                                        \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* What the cases below call once they are filtered. */
static void allow_little(unsigned flags)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        ALLOW(futex),
        ALLOW(clock_nanosleep),
        ALLOW(clock_gettime),
        ALLOW(mmap),
        ALLOW(munmap),
        ALLOW(madvise),
        ALLOW(read),
        ALLOW(write),
        ALLOW(close),
        ALLOW(getpid),
        ALLOW(gettid),
        ALLOW(tgkill),
        ALLOW(kill),
        ALLOW(rt_sigprocmask),
        ALLOW(rt_sigreturn),
        ALLOW(rt_sigtimedwait),
        ALLOW(restart_syscall),
        ALLOW(exit),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK_EQ(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                     &(struct sock_fprog){COUNT_OF(code), code}),
             0);
}

/* In a child, since the filter would not let weft report at the end. */
static void run_apart(Body *body, long argument)
{
    make_first_thread();
    child_join(child_start(body, argument));
}

static __thread volatile sig_atomic_t received;
static atomic_int arrived;
static Channel channel;

static void record(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    received++;
}

enum { BUSY, ASLEEP, READING, AWAITING, WAYS };

static void take_signals(long way)
{
    int signal = SIGRTMIN + (int)way;
    if (way != AWAITING)
        unblock(signal);
    for (int round = 1; round <= 2; round++) {
        arrived++;
        if (way == AWAITING)
            received += accept_signal(signal).si_pid == getpid();
        while (received < round) {
            if (way == ASLEEP)
                nap(MS);
            if (way == READING)
                receive_byte(channel.reader);
        }
    }
}

static void signal_every_way(long unused UNUSED)
{
    channel = socket_channel();
    for (int way = 0; way < WAYS; way++) {
        handle(SIGRTMIN + way, record, SA_RESTART);
        block(SIGRTMIN + way);
    }
    Crowd crowd = crowd_start(WAYS, take_signals);
    AWAIT(arrived == WAYS);
    settle();
    allow_little(SECCOMP_FILTER_FLAG_TSYNC);
    for (int way = 0; way < WAYS; way++)
        MUST(kill(getpid(), SIGRTMIN + way));
    while (arrived < 2 * WAYS) {
        send_byte(channel.writer, 0);
        nap(MS);
    }
    for (int way = 0; way < WAYS; way++)
        CHECK_EQ(pthread_kill(crowd.threads[way], SIGRTMIN + way), 0);
    send_byte(channel.writer, 0);
    for (int way = 0; way < WAYS; way++)
        thread_join(crowd.threads[way]);
    close(channel.reader);
}

CASE(signals_arrive_under_a_filter_on_all_threads)
{
    run_apart(signal_every_way, 0);
}

static void read_shared_pipe(long index UNUSED)
{
    arrived++;
    CHECK_EQ(receive_byte(channel.reader), 'x');
}

static void feed_two_readers(long unused UNUSED)
{
    channel = pipe_channel();
    Crowd crowd = crowd_start(2, read_shared_pipe);
    AWAIT(arrived == 2);
    settle();
    allow_little(SECCOMP_FILTER_FLAG_TSYNC);
    for (int i = 0; i < 2; i++, settle())
        send_byte(channel.writer, 'x');
    for (int i = 0; i < 2; i++)
        thread_join(crowd.threads[i]);
}

CASE(readers_of_one_pipe_make_no_other_call_under_a_filter)
{
    run_apart(feed_two_readers, 0);
}

static void await_timer(long unused UNUSED)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = gettid();
    MUST(timer_create(CLOCK_MONOTONIC, &event, &timer));
    MUST(timer_settime(timer, 0, &(struct itimerspec){{0, 10 * MS}, {0, 10 * MS}}, NULL));
    arrived++;
    AWAIT(arrived == 2);
    received = 0;
    AWAIT(received >= 3);
}

static void keep_timers(long unused UNUSED)
{
    handle(SIGUSR1, record, 0);
    handle(SIGALRM, record, 0);
    pthread_t thread = thread_start(await_timer, 0);
    AWAIT(arrived);
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL));
    allow_little(SECCOMP_FILTER_FLAG_TSYNC);
    arrived++;
    received = 0;
    AWAIT(received >= 3);
    thread_join(thread);
}

CASE(timers_go_on_under_a_filter_on_all_threads)
{
    run_apart(keep_timers, 0);
}

static long lacks_filter(const char *status)
{
    return field_of(status, "Seccomp") != SECCOMP_MODE_FILTER;
}

static void await_sigpwr(long flags)
{
    handle(SIGPWR, record, 0);
    make_first_thread();
    allow_little(flags);
    send_byte(channel.writer, 0);
    AWAIT(received);
}

CASE(filtered_process_may_be_stopped_and_signalled)
{
    int status;
    make_first_thread();
    channel = pipe_channel();
    for (long flags = 0; flags <= (long)SECCOMP_FILTER_FLAG_TSYNC; flags++) {
        pid_t child = child_start(await_sigpwr, flags);
        receive_byte(channel.reader);
        if (flags)
            CHECK_EQ(sum_over_tasks(child, lacks_filter), 0);
        MUST(kill(child, SIGSTOP));
        CHECK_EQ(waitpid(child, &status, WUNTRACED), child);
        MUST(kill(child, SIGCONT));
        settle();
        MUST(kill(child, SIGPWR));
        child_join(child);
    }
}

static void die_filtered(long signal)
{
    make_first_thread();
    allow_little(SECCOMP_FILTER_FLAG_TSYNC);
    if (signal == SIGILL)
        run_bad_instruction(0);
    raise((int)signal);
}

CASE(filtered_process_dies_of_its_own_signal)
{
    make_first_thread();
    CHECK_EQ(child_status(child_start(die_filtered, SIGILL)) & ~WCOREFLAG, SIGILL);
    CHECK_EQ(child_status(child_start(die_filtered, SIGABRT)) & ~WCOREFLAG, SIGABRT);
}

static void expect_refusals(long unused UNUSED)
{
    CHECK_ERRNO(syscall(SYS_sched_yield), EDOM);
    CHECK_ERRNO(tgkill(getpid(), gettid(), SIGUSR1), ERANGE);
    MUST(tgkill(getpid(), gettid(), 0));
}

static void refuse_two_calls(long flags)
{
    filter_install((Rule){.number = SYS_sched_yield, .verdict = SECCOMP_RET_ERRNO | EDOM}, flags);
    filter_install((Rule){.number = SYS_tgkill,
                          .argument = 2,
                          .mask = ~0U,
                          .value = SIGUSR1,
                          .verdict = SECCOMP_RET_ERRNO | ERANGE},
                   flags);
    expect_refusals(0);
    thread_run(expect_refusals, 0);
}

CASE(filter_judges_the_calls_that_need_no_kernel)
{
    thread_run(refuse_two_calls, 0);
    MUST(syscall(SYS_sched_yield));
    thread_run(refuse_two_calls, SECCOMP_FILTER_FLAG_TSYNC);
    expect_refusals(0);
}

/* Refuses sched_yield with an error that takes every kind of step to work out. */
static void compute_verdict(long unused UNUSED)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_yield, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_STMT(BPF_ST, 3),
        BPF_STMT(BPF_ALU | BPF_LSH | BPF_K, 2),
        BPF_STMT(BPF_LDX | BPF_MEM, 3),
        BPF_STMT(BPF_ALU | BPF_SUB | BPF_X, 0),
        BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, 2),
        BPF_STMT(BPF_MISC | BPF_TAX, 0),
        BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_X, 0, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_MISC | BPF_TXA, 0),
        BPF_STMT(BPF_ALU | BPF_OR | BPF_K, SECCOMP_RET_ERRNO),
        BPF_STMT(BPF_RET | BPF_A, 0),
    };
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(code), code}));
    MUST(syscall(SYS_sched_yield, 43));
    CHECK_ERRNO(syscall(SYS_sched_yield, 42), 63);
}

CASE(filter_may_compute_its_verdict)
{
    thread_run(compute_verdict, 0);
}

static void forbid_getsid(unsigned flags)
{
    filter_install((Rule){.number = SYS_getsid, .verdict = SECCOMP_RET_KILL_THREAD}, flags);
}

static void break_the_rule(long unused UNUSED)
{
    getsid(0);
    FAIL("the thread lives");
}

static pthread_mutex_t robust;

static void be_killed(long unused UNUSED)
{
    CHECK_EQ(pthread_mutex_lock(&robust), 0);
    forbid_getsid(0);
    thread_run(break_the_rule, 0);
    break_the_rule(0);
}

static void make_robust(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
}

CASE(thread_that_a_filter_kills_can_be_joined)
{
    for (int round = 0; round < SEVERAL; round++) {
        make_robust();
        thread_run(be_killed, 0);
        CHECK_EQ(pthread_mutex_trylock(&robust), EOWNERDEAD);
        pthread_mutex_consistent(&robust);
        pthread_mutex_unlock(&robust);
    }
}

static void outlive_the_first(long first)
{
    thread_join((pthread_t)first);
    MUST(setuid(getuid()));
    thread_run(nap, MS);
    _exit(0);
}

static void kill_the_first(long has_survivor)
{
    make_first_thread();
    AWAIT(own_status("Threads") == 1);
    if (has_survivor)
        thread_start(outlive_the_first, (long)pthread_self());
    forbid_getsid(has_survivor == 2 ? SECCOMP_FILTER_FLAG_TSYNC : 0);
    break_the_rule(0);
}

SCENARIO(kill_the_first_of_two)
{
    kill_the_first(1);
}

SCENARIO(seal_and_kill_the_first_of_two)
{
    kill_the_first(2);
}

/* Since glibc 2.43, the first thread of a forked child cannot be joined. */
CASE(filter_that_kills_the_first_thread_ends_the_process_only_if_it_is_the_last)
{
    make_first_thread();
    CHECK_EQ(child_status(child_start(kill_the_first, 0)) & ~WCOREFLAG, SIGSYS);
    child_join(scenario_start("kill_the_first_of_two", true));
    child_join(scenario_start("seal_and_kill_the_first_of_two", true));
}

static void forbid_actions_and_die(long unused UNUSED)
{
    make_first_thread();
    AWAIT(own_status("Threads") == 1);
    filter_install((Rule){.number = SYS_rt_sigaction, .verdict = SECCOMP_RET_KILL_THREAD},
                   SECCOMP_FILTER_FLAG_TSYNC);
    handle(SIGUSR1, record, 0);
    FAIL("the thread lives");
}

CASE(process_ends_with_its_last_thread_whatever_the_filter_forbids)
{
    make_first_thread();
    int status = child_status(child_start(forbid_actions_and_die, 0));
    CHECK_EQ(status & ~WCOREFLAG, under_weft() ? W_EXITCODE(128 + SIGSYS, 0) : SIGSYS);
}

static void run_strictly(long breaks_the_rule)
{
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
    send_byte(channel.writer, receive_byte(channel.reader));
    if (!breaks_the_rule)
        syscall(SYS_exit, 0);
    break_the_rule(0);
}

CASE(thread_in_strict_mode_may_read_write_and_end)
{
    require(!prctl(PR_GET_SECCOMP), "a process without a filter");
    channel = pipe_channel();
    for (long breaks_the_rule = 0; breaks_the_rule < 2; breaks_the_rule++) {
        send_byte(channel.writer, 'x');
        thread_run(run_strictly, breaks_the_rule);
        CHECK_EQ(receive_byte(channel.reader), 'x');
    }
}

static sem_t go;

static void await_go(long unused UNUSED)
{
    arrived++;
    semaphore_take(&go);
}

/* More stacks than glibc keeps, so it unmaps some. */
static void join_filtered(long flags)
{
    sem_init(&go, false, 0);
    Crowd crowd = crowd_start(MANY, await_go);
    AWAIT(arrived == MANY);
    allow_little(flags);
    for (long i = 0; i < MANY; i++)
        sem_post(&go);
    for (long i = 0; i < MANY; i++)
        thread_join(crowd.threads[i]);
}

CASE(filtered_thread_joins_older_threads)
{
    run_apart(join_filtered, 0);
    run_apart(join_filtered, SECCOMP_FILTER_FLAG_TSYNC);
}

/* glibc gives no advice on a stack of the program's own. */
static void end_on_own_stacks(long unused UNUSED)
{
    enum { SIZE = 4 * LARGEST_PAGE };
    char *stacks = MUST(mmap(NULL, (size_t)MANY * SIZE, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    pthread_t threads[MANY];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    sem_init(&go, false, 0);
    for (long i = 0; i < MANY; i++) {
        CHECK_EQ(pthread_attr_setstack(&attributes, stacks + i * SIZE, SIZE), 0);
        threads[i] = thread_start_with(&attributes, await_go, 0);
    }
    AWAIT(arrived == MANY);
    filter_install((Rule){.number = SYS_madvise, .verdict = SECCOMP_RET_KILL_PROCESS},
                   SECCOMP_FILTER_FLAG_TSYNC);
    for (long i = 0; i < MANY; i++)
        sem_post(&go);
    for (long i = 0; i < MANY; i++)
        thread_join(threads[i]);
}

CASE(filtered_threads_end_on_stacks_of_their_own)
{
    run_apart(end_on_own_stacks, 0);
}

static void make_threads(long unused UNUSED)
{
    crowd_run(MANY / 4, await_go);
}

static void filter_while_threads_start(long unused UNUSED)
{
    sem_init(&go, false, 0);
    Crowd crowd = crowd_start(2, make_threads);
    while (!arrived)
        sched_yield();
    forbid_getsid(SECCOMP_FILTER_FLAG_TSYNC);
    for (long i = 0; i < MANY / 2; i++)
        sem_post(&go);
    crowd_join(crowd);
}

CASE(filter_reaches_threads_that_are_just_starting)
{
    for (int round = 0; round < SEVERAL; round++)
        run_apart(filter_while_threads_start, 0);
}

static pthread_barrier_t barrier;

/* Calls that weft's own threads make until the process is sealed. */
static void forbid_a_call_of_weft(long index)
{
    static const int numbers[] = {SYS_timerfd_settime, SYS_ppoll, SYS_epoll_pwait};
    pthread_barrier_wait(&barrier);
    filter_install(
        (Rule){.number = numbers[index % COUNT_OF(numbers)], .verdict = SECCOMP_RET_KILL_PROCESS},
        SECCOMP_FILTER_FLAG_TSYNC);
}

static void filter_from_several_threads(long unused UNUSED)
{
    pthread_barrier_init(&barrier, NULL, SEVERAL);
    crowd_run(SEVERAL, forbid_a_call_of_weft);
}

CASE(several_threads_may_filter_all_at_once)
{
    for (int round = 0; round < 4 * SEVERAL; round++)
        run_apart(filter_from_several_threads, 0);
}

static void filter_and_make_threads(long unused UNUSED)
{
    forbid_getsid(0);
    pthread_barrier_wait(&barrier);
    for (int round = 0; round < MANY; round++)
        thread_run(nap, 0);
    if (++arrived == SEVERAL)
        _exit(0);
}

/* With the first thread gone, weft's own must keep taking their credentials from another. */
static void leave_filtered_threads(long unused UNUSED)
{
    pthread_barrier_init(&barrier, NULL, SEVERAL);
    crowd_start(SEVERAL, filter_and_make_threads);
    syscall(SYS_exit, 0);
}

CASE(filtered_threads_start_while_others_end)
{
    run_apart(leave_filtered_threads, 0);
}

static void ask_for_usage_and_yield(long unused UNUSED)
{
    struct rusage usage;
    MUST(getrusage(RUSAGE_THREAD, &usage));
    filter_install((Rule){SYS_getrusage, .verdict = SECCOMP_RET_KILL_PROCESS}, 0);
    nap(MS);
    MUST(sched_yield());
}

CASE(metered_thread_asks_nothing_once_filtered)
{
    thread_run(ask_for_usage_and_yield, 0);
}

static void nap_and_exit(long unused UNUSED)
{
    nap(50 * MS);
    _exit(0);
}

static void end_first_thread_filtered(long unused UNUSED)
{
    thread_start(nap_and_exit, 0);
    allow_little(0);
    syscall(SYS_exit, 1);
}

CASE(filtered_first_thread_may_end_first)
{
    run_apart(end_first_thread_filtered, 0);
}

static long try_everywhere(unsigned flags, uint16_t last_step)
{
    struct sock_filter code[] = {BPF_STMT(last_step, SECCOMP_RET_ALLOW)};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC | flags,
                   &(struct sock_fprog){COUNT_OF(code), code});
}

static _Atomic pid_t filtered_id;

static void filter_and_await_go(long unused UNUSED)
{
    forbid_getsid(0);
    filtered_id = gettid();
    semaphore_take(&go);
}

static void fail_each_way(long unused UNUSED)
{
    drop_root();
    make_first_thread();
    if (!prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0))
        CHECK_ERRNO(try_everywhere(0, BPF_RET | BPF_K), EACCES);
    sem_init(&go, false, 0);
    Crowd crowd = crowd_start(MANY, await_go);
    pthread_t filtered = thread_start(filter_and_await_go, 0);
    AWAIT(filtered_id && arrived == MANY);
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK_ERRNO(try_everywhere(1U << 30, BPF_RET | BPF_K), EINVAL);
    CHECK_ERRNO(try_everywhere(0, BPF_LD | BPF_IMM), EINVAL);
    CHECK_ERRNO(try_everywhere(SECCOMP_FILTER_FLAG_TSYNC_ESRCH, BPF_RET | BPF_K), ESRCH);
    CHECK_EQ(try_everywhere(0, BPF_RET | BPF_K), filtered_id);
    CHECK_EQ(own_status("Threads"), MANY + 2);
    check_few_kernel_threads();
    for (long i = 0; i <= MANY; i++)
        sem_post(&go);
    crowd_join(crowd);
    thread_join(filtered);
}

CASE(filter_on_all_threads_that_fails_changes_nothing)
{
    run_apart(fail_each_way, 0);
}

/* The timer binds the parent, but not its threads. */
static void make_threads_at_home(long unused UNUSED)
{
    timer_t timer;
    MUST(timer_create(CLOCK_THREAD_CPUTIME_ID, &(struct sigevent){.sigev_notify = SIGEV_NONE},
                      &timer));
    crowd_run(MANY / 4, await_go);
}

static void filter_while_bound_threads_make_more(long unused UNUSED)
{
    sem_init(&go, false, 0);
    Crowd crowd = crowd_start(2, make_threads_at_home);
    while (!arrived)
        sched_yield();
    filter_install((Rule){.number = SYS_epoll_pwait, .verdict = SECCOMP_RET_KILL_PROCESS},
                   SECCOMP_FILTER_FLAG_TSYNC);
    for (long i = 0; i < MANY / 2; i++)
        sem_post(&go);
    crowd_join(crowd);
}

CASE(filter_reaches_threads_that_bound_ones_are_making)
{
    for (int round = 0; round < SEVERAL; round++)
        run_apart(filter_while_bound_threads_make_more, 0);
}

static void fork_without_madvise(long unused UNUSED)
{
    filter_install((Rule){.number = SYS_madvise, .verdict = SECCOMP_RET_KILL_PROCESS}, 0);
    child_join(child_start(nap, 0));
    _exit(0);
}

static void fork_from_a_thread(long unused)
{
    thread_run(fork_without_madvise, unused);
}

CASE(filtered_thread_forks_without_madvise)
{
    run_apart(fork_from_a_thread, 0);
}

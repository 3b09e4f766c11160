/* However the first thread comes about, it is a G, and the process carries on as it was. */
#include "plugins/starter.h"
#include "support/common.h"
#include "support/filter.h"

#include <aio.h>
#include <dlfcn.h>
#include <linux/rseq.h>
#include <linux/seccomp.h>
#include <netdb.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static void *open_plugin(int flags)
{
    void *plugin = dlopen("libstarter.so", RTLD_LAZY | flags);
    if (!plugin)
        FAIL("%s", dlerror());
    return plugin;
}

static void finish_plugin(void *plugin)
{
    __typeof__(starter_finish) *finish = dlsym(plugin, "starter_finish");
    check_thread_id(finish());
}

CASE(made_inside_dlopen)
{
    finish_plugin(open_plugin(0));
}

CASE(made_by_a_library_bound_straight_to_libc)
{
    finish_plugin(open_plugin(RTLD_DEEPBIND));
}

static __typeof__(starter_counter) *counter;
static pthread_barrier_t loaded;

static void count_in_plugin(long index)
{
    pthread_barrier_wait(&loaded);
    for (long i = 0; i < 10; i++) {
        CHECK_EQ(*counter(), i * index);
        *counter() += index;
        reschedule();
    }
}

CASE(library_loaded_later_has_thread_locals)
{
    pthread_barrier_init(&loaded, NULL, SEVERAL + 1);
    Crowd crowd = crowd_start(SEVERAL, count_in_plugin);
    void *plugin = open_plugin(0);
    counter = dlsym(plugin, "starter_counter");
    pthread_barrier_wait(&loaded);
    crowd_join(crowd);
    finish_plugin(plugin);
    CHECK_EQ(dlclose(plugin), 0);
}

static sem_t notified;

static void notify(union sigval value UNUSED)
{
    check_thread_id(gettid());
    sem_post(&notified);
}

static void *notify_and_return(void *unused)
{
    notify((union sigval){0});
    return unused;
}

static struct sigevent by_thread(void)
{
    sem_init(&notified, 0, 0);
    return (struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notify};
}

CASE(made_through_the_symbol_in_libc)
{
    __typeof__(pthread_create) *create = dlsym(dlopen("libc.so.6", RTLD_NOW), "pthread_create");
    pthread_t thread;
    sem_init(&notified, 0, 0);
    CHECK_EQ(create(&thread, NULL, notify_and_return, NULL), 0);
    thread_join(thread);
    MUST(sem_trywait(&notified));
}

CASE(made_by_glibc_for_a_timer)
{
    struct sigevent event = by_thread();
    timer_t timer;
    MUST(timer_create(CLOCK_MONOTONIC, &event, &timer));
    for (int i = 0; i < 3; i++) {
        MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, MS}}, NULL));
        MUST(sem_wait(&notified));
    }
    MUST(timer_delete(timer));
}

CASE(made_by_glibc_for_aio)
{
    Channel channel = pipe_channel();
    char byte = 0;
    struct aiocb request = {.aio_fildes = channel.reader,
                            .aio_buf = &byte,
                            .aio_nbytes = 1,
                            .aio_sigevent = by_thread()};
    MUST(aio_read(&request));
    settle();
    CHECK_EQ(aio_error(&request), EINPROGRESS);
    send_byte(channel.writer, 'x');
    MUST(sem_wait(&notified));
    CHECK_EQ(aio_return(&request), 1);
    CHECK_EQ(byte, 'x');
}

CASE(made_by_glibc_for_a_lookup)
{
    struct sigevent event = by_thread();
    struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct gaicb request = {.ar_name = "127.0.0.1", .ar_request = &numeric}, *list = &request;
    CHECK_EQ(getaddrinfo_a(GAI_NOWAIT, &list, 1, &event), 0);
    MUST(sem_wait(&notified));
    CHECK_EQ(gai_error(&request), 0);
}

static atomic_int handled;

static void count(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    handled++;
}

static void check_nothing_is_pending(long index UNUSED)
{
    CHECK(is_blocked(SIGUSR1) && !is_pending(SIGUSR1));
}

CASE(signal_state_carries_over)
{
    stack_t stack = {.ss_sp = malloc(64 * KIB), .ss_size = 64 * KIB}, current;
    MUST(sigaltstack(&stack, NULL));
    handle(SIGUSR1, count, SA_ONSTACK);
    block(SIGUSR1);
    raise(SIGUSR1);

    thread_run(check_nothing_is_pending, 0);
    MUST(sigaltstack(NULL, &current));
    CHECK(current.ss_sp == stack.ss_sp);
    CHECK(is_pending(SIGUSR1) && handled == 0);
    unblock(SIGUSR1);
    CHECK_EQ(handled, 1);
}

static void make_thread_in_handler(int signal, siginfo_t *info UNUSED, void *context UNUSED)
{
    make_first_thread();
    CHECK(is_blocked(signal));
}

/* The kernel built this handler's frame, and weft must return through it. */
CASE(made_inside_a_handler)
{
    handle(SIGUSR1, make_thread_in_handler, 0);
    raise(SIGUSR1);
    CHECK(!is_blocked(SIGUSR1));
    crowd_run(SEVERAL, nap);
}

static void (*during_constructor)(void);

void starter_hook(void)
{
    if (during_constructor)
        during_constructor();
}

/* dlopen holds the loader's lock meanwhile, so no first call may need to look a symbol up. */
static void take_first_locks(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    CHECK_EQ(pthread_mutex_trylock(&mutex), EBUSY);
    CHECK_EQ(pthread_cond_timedwait(&condition, &mutex, &(struct timespec){0}), ETIMEDOUT);
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    CHECK_EQ(pthread_rwlock_wrlock(&rwlock), 0);
    CHECK_EQ(pthread_rwlock_unlock(&rwlock), 0);
    MUST(sem_post(&notified));
}

CASE(made_inside_dlopen_and_takes_the_first_mutex)
{
    sem_init(&notified, 0, 0);
    during_constructor = take_first_locks;
    finish_plugin(open_plugin(0));
    MUST(sem_trywait(&notified));
}

static sem_t constructing;

static void lock_once_constructing(long index UNUSED)
{
    MUST(sem_wait(&constructing));
    take_first_locks();
}

static void await_older_thread(void)
{
    MUST(sem_post(&constructing));
    MUST(sem_wait(&notified));
}

CASE(older_thread_takes_the_first_mutex_during_dlopen)
{
    sem_init(&notified, 0, 0);
    sem_init(&constructing, 0, 0);
    during_constructor = await_older_thread;
    pthread_t older = thread_start(lock_once_constructing, 0);
    finish_plugin(open_plugin(0));
    thread_join(older);
}

static struct rseq own_area;

static long register_own_area(void)
{
    return syscall(SYS_rseq, &own_area, sizeof own_area, 0, 0);
}

/* The kernel says EBUSY only to the kernel thread that has this very area. */
SCENARIO(keep_own_rseq_area)
{
    require(register_own_area() == 0, "rseq");
    spinners_start(2);
    for (int round = 0; round < 10; round++) {
        CHECK_ERRNO(register_own_area(), EBUSY);
        reschedule();
    }
    spinners_stop();
}

CASE(rseq_area_stays_registered)
{
    setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0", true);
    scenario_exec("keep_own_rseq_area");
}

static atomic_int expiries, taker;

static void note_expiry(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    taker = gettid();
    expiries++;
}

static void start_timer(clockid_t clock, int notify, struct itimerspec setting)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = notify, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = gettid();
    handle(SIGUSR1, note_expiry, SA_RESTART);
    MUST(timer_create(clock, &event, &timer));
    MUST(timer_settime(timer, 0, &setting, NULL));
}

static void count_own_time(int notify)
{
    start_timer(CLOCK_THREAD_CPUTIME_ID, notify,
                (struct itimerspec){to_timespec(5 * MS), to_timespec(5 * MS)});
    make_first_thread();
    for (int before = expiries; expiries < before + 3;)
        continue;
}

CASE(timer_on_its_cpu_clock_keeps_firing)
{
    count_own_time(SIGEV_SIGNAL);
}

static void accept_signals_for_ever(long index UNUSED)
{
    unblock(SIGUSR1);
    for (;;)
        pause();
}

CASE(timer_on_its_cpu_clock_signals_it_alone)
{
    count_own_time(SIGEV_THREAD_ID);
    block(SIGUSR1);
    thread_start(accept_signals_for_ever, 0);
    while (!is_pending(SIGUSR1))
        continue;
    CHECK_EQ(accept_signal(SIGUSR1).si_code, SI_TIMER);
    unblock(SIGUSR1);
    for (int before = expiries; expiries < before + 3;)
        CHECK_EQ(taker, gettid());
}

static void bind_caller(void)
{
    make_first_thread();
    MUST(prctl(PR_MCE_KILL, PR_MCE_KILL_SET, PR_MCE_KILL_EARLY, 0, 0));
}

static void signal_first_thread_of_parent(long signal)
{
    settle();
    MUST(tgkill(getppid(), getppid(), (int)signal));
}

CASE(signal_from_outside_reaches_it_while_it_is_bound)
{
    handle(SIGUSR1, note_expiry, 0);
    bind_caller();
    thread_start(accept_signals_for_ever, 0);
    pid_t child = child_start(signal_first_thread_of_parent, SIGUSR1);
    while (!expiries)
        continue;
    CHECK_EQ(taker, gettid());
    child_join(child);

    block(SIGUSR1);
    child = child_start(signal_first_thread_of_parent, SIGUSR1);
    CHECK_EQ(accept_signal(SIGUSR1).si_pid, child);
    child_join(child);

    sigset_t none;
    sigemptyset(&none);
    child = child_start(signal_first_thread_of_parent, SIGUSR1);
    CHECK_ERRNO(sigsuspend(&none), EINTR);
    CHECK(expiries == 2 && taker == gettid());
    child_join(child);
}

CASE(own_signal_does_not_merge_with_one_for_the_process)
{
    handle(SIGUSR1, count, 0);
    bind_caller();
    block(SIGUSR1);
    raise(SIGUSR1);
    MUST(kill(getpid(), SIGUSR1));
    unblock(SIGUSR1);
    CHECK_EQ(handled, 2);
}

static void accept_one(long signal)
{
    accept_signal((int)signal);
}

CASE(leaves_to_others_a_signal_that_it_only_briefly_let_in)
{
    sigset_t none;
    sigemptyset(&none);
    handle(SIGUSR1, count, 0);
    bind_caller();
    block(SIGUSR1);
    MUST(kill(getpid(), SIGUSR1));
    CHECK_EQ(ppoll(&(struct pollfd){pipe_channel().writer, POLLOUT, 0}, 1, NULL, &none), 1);
    thread_run(accept_one, SIGUSR1);
    CHECK_EQ(handled, 0);
}

CASE(gets_one_sigpipe_while_it_has_a_filter)
{
    Channel channel = pipe_channel();
    make_first_thread();
    filter_install((Rule){.number = SYS_acct, .verdict = SECCOMP_RET_ERRNO | EPERM}, 0);
    MUST(close(channel.reader));
    handle(SIGPIPE, count, 0);
    block(SIGPIPE);
    CHECK_ERRNO(write(channel.writer, "x", 1), EPIPE);
    accept_signal(SIGPIPE);
    unblock(SIGPIPE);
    CHECK_EQ(handled, 0);
}

static void flood_parent(long count)
{
    for (long sent = 0; sent < count; sched_yield())
        sent += !sigqueue(getppid(), SIGRTMIN, (union sigval){0});
}

CASE(loses_no_signal_while_it_is_bound_and_changes_its_mask)
{
    enum { COUNT = 2000 };
    handle(SIGRTMIN, count, SA_RESTART);
    bind_caller();
    pid_t child = child_start(flood_parent, COUNT);
    while (handled < COUNT) {
        block(SIGRTMIN);
        int before = handled;
        sched_yield();
        CHECK_EQ(handled, before);
        unblock(SIGRTMIN);
    }
    child_join(child);
    CHECK_EQ(handled, COUNT);
}

CASE(timer_aimed_at_it_signals_no_other_thread)
{
    block(SIGUSR1);
    start_timer(CLOCK_MONOTONIC, SIGEV_THREAD_ID,
                (struct itimerspec){.it_value = to_timespec(50 * MS)});
    thread_start(accept_signals_for_ever, 0);
    AWAIT(is_pending(SIGUSR1) || expiries);
    settle();
    unblock(SIGUSR1);
    AWAIT(expiries);
    CHECK_EQ(taker, gettid());
}

static void renice_parent(long level)
{
    MUST(setpriority(PRIO_PROCESS, getppid(), (int)level));
}

static atomic_int level_of_new_thread;

static void read_own_level(long index UNUSED)
{
    level_of_new_thread = getpriority(PRIO_PROCESS, 0);
}

CASE(renice_from_outside_reaches_it_and_its_new_threads)
{
    int level = getpriority(PRIO_PROCESS, 0) + 1;
    require(level < 20, "a lower priority");
    make_first_thread();
    child_join(child_start(renice_parent, level));
    do
        thread_run(read_own_level, 0);
    while (level_of_new_thread != level);
}

static void pin_parent(long cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    MUST(sched_setaffinity(getppid(), sizeof cpus, &cpus));
}

static long next_processor(const cpu_set_t *allowed)
{
    long cpu = sched_getcpu();
    do
        cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, allowed));
    return cpu;
}

/* No thread ever waits for a processor here, and this one asks nothing about its affinity. */
CASE(pinning_from_outside_moves_it)
{
    cpu_set_t allowed;
    MUST(sched_getaffinity(0, sizeof allowed, &allowed));
    make_first_thread();
    for (int round = 0; round < 2; round++) {
        long cpu = next_processor(&allowed);
        child_join(child_start(pin_parent, cpu));
        for (int look = 0; look < 20; look++) {
            CHECK_EQ(sched_getcpu(), cpu);
            nap(MS);
        }
    }
}

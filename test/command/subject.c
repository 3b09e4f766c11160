/* The program that the tests run, measure and look into. Its argument picks what it does. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "arch/arch.h"

#define NAMED __attribute__((noinline))

enum { CROWD = 600, SLEEPERS = 200, RELAY = 60, TICKERS = 50 };

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static atomic_bool is_done;
static sem_t turns[2];

static pthread_t start(const char *name, void *(*body)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, NULL))
        abort();
    if (name)
        pthread_setname_np(thread, name);
    return thread;
}

static NAMED void *in_mutex(void *arg)
{
    pthread_mutex_lock(&held);
    return arg;
}

static NAMED void *in_condition(void *arg)
{
    pthread_mutex_lock(&mutex);
    while (!is_done)
        pthread_cond_wait(&condition, &mutex);
    return arg;
}

static NAMED void *in_read(void *arg)
{
    int ends[2];
    volatile int marker = 4242;
    char byte;
    return pipe(ends) || read(ends[0], &byte, 1) == marker ? NULL : arg;
}

static NAMED void *in_sleep(void *arg)
{
    sleep(1000);
    return arg;
}

static NAMED void *in_flock(void *arg)
{
    flock(open("/proc/self/comm", O_RDONLY), LOCK_EX);
    flock(open("/proc/self/comm", O_RDONLY), LOCK_EX);
    return arg;
}

static NAMED void *in_bound(void *arg)
{
    return nice(1) < 0 ? arg : in_mutex(arg);
}

static NAMED void *in_spin(void *arg)
{
    while (!is_done) {
    }
    return arg;
}

static NAMED void *in_yields(void *arg)
{
    while (!is_done)
        sched_yield();
    return arg;
}

static void say(const char *line)
{
    puts(line);
    fflush(stdout);
}

static void hang(void)
{
    pthread_mutex_lock(&held);
    pthread_t locker = start("locker", in_mutex);
    start("waiter", in_condition);
    start("reader", in_read);
    start("bound", in_bound);
    start("flocker", in_flock);
    start("odd\033[2J\xff", in_sleep);
    say("ready");
    pthread_join(locker, NULL);
}

static void crowd(void)
{
    for (int i = 0; i < CROWD; i++)
        start("sleeper", in_sleep);
    hang();
}

static void spin(void)
{
    start("spinner", in_spin);
    start("spinner", in_spin);
    hang();
}

static void work(void *(*body)(void *), useconds_t span)
{
    pthread_t one = start("worker", body), other = start("worker", body);
    usleep(span);
    is_done = true;
    pthread_join(one, NULL);
    pthread_join(other, NULL);
}

/* Needs both of weft's signals: a kick to preempt, and a trap for a call outside libc. */
static void use_signals(void)
{
    work(in_spin, 50000);
    long result = arch_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0);
    puts(result == getpid() ? "finished" : "lost a call");
}

static void serve(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    pthread_t sleeper = start("sleeper", in_sleep);
    usleep(200000); /* A load that does not wait for the socket fails. */
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1))
        abort();
    pthread_join(sleeper, NULL);
}

/* One thread computes, among many that sleep. */
static void hot(void)
{
    for (int i = 0; i < SLEEPERS; i++)
        start("sleeper", in_sleep);
    start("spinner\033[2J", in_spin);
    hang();
}

static void take_turns(int own)
{
    while (!is_done) {
        sem_wait(&turns[own]);
        sem_post(&turns[!own]);
    }
    sem_post(&turns[!own]);
}

static void *ping(void *arg)
{
    take_turns(0);
    return arg;
}

static void *pong(void *arg)
{
    take_turns(1);
    return arg;
}

static void *in_ticks(void *arg)
{
    while (!is_done)
        usleep(200);
    return arg;
}

/* Many, since a lone sleeper waits in the kernel and is never queued. */
static void tick(void)
{
    for (int i = 0; i < TICKERS; i++)
        start("ticker", in_ticks);
    hang();
}

/* Runs until its input ends, and then finishes only if no thread or timer has been lost. */
static void busy(void)
{
    pthread_t threads[TICKERS + 2];
    sem_init(&turns[0], 0, 1);
    sem_init(&turns[1], 0, 0);
    for (int i = 0; i < TICKERS; i++)
        threads[i] = start("ticker", in_ticks);
    threads[TICKERS] = start("ping", ping);
    threads[TICKERS + 1] = start("pong", pong);
    say("ready");
    getchar();
    is_done = true;
    for (int i = 0; i < TICKERS + 2; i++)
        pthread_join(threads[i], NULL);
    say("finished");
}

static void compute_as(const char *name)
{
    struct timespec used = {0};
    pthread_setname_np(pthread_self(), name);
    while (used.tv_nsec < 8000000)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

static NAMED void *in_even(void *arg)
{
    compute_as("even");
    return arg;
}

static NAMED void *in_odd(void *arg)
{
    compute_as("<b>odd';&");
    return arg;
}

/* Brief threads, one after another on the same stack. They begin once a line of input has come. */
static void relay(void)
{
    start("sleeper", in_sleep);
    say("ready");
    getchar();
    for (int i = 0; i < RELAY; i++)
        pthread_join(start(NULL, i % 2 ? in_odd : in_even), NULL);
    say("finished");
    getchar();
}

static void *in_niceness(void *arg)
{
    return nice(1) < 0 ? arg : in_yields(arg);
}

static NAMED void *in_crash(void *arg)
{
    if (getchar() != EOF)
        __builtin_trap();
    return arg;
}

static void crash(void)
{
    start("crasher", in_crash);
    hang();
}

int main(int count, char **arguments)
{
    const char *mode = count > 1 ? arguments[1] : "";
    if (!strcmp(mode, "hang"))
        hang();
    else if (!strcmp(mode, "crowd"))
        crowd();
    else if (!strcmp(mode, "spin"))
        spin();
    else if (!strcmp(mode, "hot"))
        hot();
    else if (!strcmp(mode, "tick"))
        tick();
    else if (!strcmp(mode, "busy"))
        busy();
    else if (!strcmp(mode, "relay"))
        relay();
    else if (!strcmp(mode, "crash"))
        crash();
    else if (!strcmp(mode, "nice"))
        work(in_niceness, 60000);
    else if (!strcmp(mode, "yield"))
        work(in_yields, 300000);
    else if (!strcmp(mode, "signals"))
        use_signals();
    else if (!strcmp(mode, "serve"))
        serve(arguments[2]);
    else
        work(in_spin, 60000);
    return 0;
}

/* The program that the tests run, measure and look into. Its argument picks what it does. */
#include <pthread.h>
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

enum { CROWD = 600 };

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static atomic_bool is_done;

static pthread_t start(const char *name, void *(*body)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, NULL))
        abort();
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

static void hang(void)
{
    pthread_mutex_lock(&held);
    pthread_t locker = start("locker", in_mutex);
    start("waiter", in_condition);
    start("reader", in_read);
    start("bound", in_bound);
    start("flocker", in_flock);
    start("odd\033[2J\xff", in_sleep);
    puts("ready");
    fflush(stdout);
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

int main(int count, char **arguments)
{
    const char *mode = count > 1 ? arguments[1] : "";
    if (!strcmp(mode, "hang"))
        hang();
    else if (!strcmp(mode, "crowd"))
        crowd();
    else if (!strcmp(mode, "spin"))
        spin();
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

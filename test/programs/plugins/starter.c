#include "starter.h"

#include <stdlib.h>
#include <unistd.h>

static pthread_t thread;
static pthread_barrier_t barrier;
static pid_t thread_id;

static void *run(void *unused)
{
    thread_id = gettid();
    if (starter_hook)
        starter_hook();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

__attribute__((constructor)) static void start(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    if (pthread_create(&thread, NULL, run, NULL))
        abort();
    pthread_barrier_wait(&barrier);
}

int starter_finish(void)
{
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    return thread_id;
}

long *starter_counter(void)
{
    static __thread long counter;
    return &counter;
}

int starter_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return pthread_cond_wait(condition, mutex);
}

int starter_signal(pthread_cond_t *condition)
{
    return pthread_cond_signal(condition);
}

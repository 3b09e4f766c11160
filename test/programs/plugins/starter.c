#include "starter.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_t thread;
static pthread_barrier_t barrier;
static pid_t thread_id;

static void *run(void *unused)
{
    thread_id = gettid();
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

#include "common.h"

enum { FIRST_G_ID = 1 << 22 };

typedef struct {
    Body *body;
    long argument;
} Job;

void check_thread_id(pid_t id)
{
    if (under_weft())
        CHECK_GE(id, FIRST_G_ID);
    else
        CHECK_LT(id, FIRST_G_ID);
}

static void *run_job(void *allocation)
{
    Job job = *(Job *)allocation;
    free(allocation);
    check_thread_id(gettid());
    job.body(job.argument);
    return NULL;
}

pthread_t thread_start_with(const pthread_attr_t *attributes, Body *body, long argument)
{
    pthread_t thread;
    Job *job = malloc(sizeof *job);
    CHECK(job);
    *job = (Job){body, argument};
    CHECK_EQ(pthread_create(&thread, attributes, run_job, job), 0);
    return thread;
}

pthread_t thread_start(Body *body, long argument)
{
    return thread_start_with(NULL, body, argument);
}

void *thread_join(pthread_t thread)
{
    void *result;
    CHECK_EQ(pthread_join(thread, &result), 0);
    return result;
}

void thread_run(Body *body, long argument)
{
    CHECK(thread_join(thread_start(body, argument)) == NULL);
}

Crowd crowd_start(long size, Body *body)
{
    Crowd crowd = {calloc(size, sizeof(pthread_t)), size};
    CHECK(crowd.threads);
    for (long i = 0; i < size; i++)
        crowd.threads[i] = thread_start(body, i);
    return crowd;
}

void crowd_join(Crowd crowd)
{
    for (long i = 0; i < crowd.size; i++)
        thread_join(crowd.threads[i]);
    free(crowd.threads);
}

void crowd_run(long size, Body *body)
{
    crowd_join(crowd_start(size, body));
}

static void return_at_once(long index UNUSED)
{
}

void make_first_thread(void)
{
    thread_run(return_at_once, 0);
}

static Crowd spinners;
static atomic_long spinning;

static void spin(long index UNUSED)
{
    for (spinning++; spinning;)
        continue;
}

void spinners_start(long count)
{
    spinners = crowd_start(count, spin);
    AWAIT(spinning == count);
}

void spinners_stop(void)
{
    spinning = 0;
    crowd_join(spinners);
}

void reschedule(void)
{
    nap(MS / 10);
    sched_yield();
}

void semaphore_take(sem_t *semaphore)
{
    while (sem_wait(semaphore))
        CHECK_EQ(errno, EINTR);
}

/* What several families need. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pattern.h"

enum { WINDOW_NS = NS_PER_S / 2, MOST_SAMPLES = 1000 };

double now(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

double processor_time(void)
{
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

void do_nothing(long me UNUSED)
{
}

void compute(long me UNUSED)
{
    work(shape->grain);
}

static void repeat(long me)
{
    for (long i = 0; i < shape->rounds; i++)
        shape->body(me);
}

double repeat_body(void)
{
    return per(run_threads(shape->threads, repeat), shape->threads * shape->rounds);
}

sem_t *make_semaphores(long count)
{
    sem_t *semaphores = allocate(count, sizeof *semaphores);
    for (long i = 0; i < count; i++)
        sem_init(&semaphores[i], 0, 0);
    return semaphores;
}

void *share(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

pid_t start_child(void (*run)(void))
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* or a failed run could leave it waiting for ever */
        run();
        _exit(0);
    }
    return child;
}

void join_child(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static pthread_barrier_t gathered;

static void repeat_for_ever(long me)
{
    pthread_barrier_wait(&gathered); /* or the first would slow the making of the rest */
    for (;;)
        shape->body(me);
}

static sem_t *turns;

void take_turn(long me)
{
    CHECK(sem_wait(&turns[me]) == 0);
    work(shape->grain);
    sem_post(&turns[me ^ 1]);
}

void start_crowd(void)
{
    turns = make_semaphores(shape->threads);
    for (long i = 0; i < shape->threads; i += 2)
        sem_post(&turns[i]);
    pthread_barrier_init(&gathered, NULL, shape->threads + 1);
    start_threads(shape->threads, repeat_for_ever);
    pthread_barrier_wait(&gathered);
}

double p95_of(double (*sample)(void))
{
    static double samples[MOST_SAMPLES];
    long count = 0;
    sample();
    double end = now() + WINDOW_NS;
    do
        samples[count++] = sample();
    while (count < MOST_SAMPLES && now() < end);
    return percentile(samples, count, 95);
}

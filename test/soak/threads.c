/* Very many threads leave nothing behind. SOAK_THREADS says how many. */
#include "test/programs/support/common.h"

/* Long enough for pooled stacks to be given back. */
#define SETTLING (3 * SECOND)

typedef struct {
    long memory, mappings, descriptors, kernel_threads;
} Usage;

/* The kernel's own view, from another process: weft hides its descriptors from this one. */
static long count_from_outside(const char *command_format)
{
    char command[64], line[32];
    snprintf(command, sizeof command, command_format, getpid());
    FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c) */
    CHECK(output && fgets(line, sizeof line, output));
    CHECK_EQ(pclose(output), 0);
    return strtol(line, NULL, 10);
}

static Usage measure(const char *when, long threads)
{
    Usage usage = {.memory = (own_status("VmRSS") + own_status("VmPTE")) * KIB,
                   .mappings = count_from_outside("wc -l </proc/%d/maps"),
                   .descriptors = count_from_outside("sleep 0.1; ls /proc/%d/fd | wc -l"),
                   .kernel_threads = count_from_outside("ls /proc/%d/task | wc -l")};
    printf("%s %ld threads: %ld kB, %ld mappings, %ld descriptors, %ld kernel threads\n", when,
           threads, usage.memory / KIB, usage.mappings, usage.descriptors, usage.kernel_threads);
    fflush(stdout);
    return usage;
}

enum { WAVE = 250, MAKERS = 4, SAMPLES = 10 };

static atomic_long lives;

/* A few take each of the resources that a thread can leave behind. */
static void live_briefly(long index)
{
    if (index % 50 == 0) {
        Channel channel = pipe_channel();
        struct pollfd readable = {.fd = channel.reader, .events = POLLIN};
        CHECK_EQ(ppoll(&readable, 1, &(struct timespec){0, MS / 10}, NULL), 0);
        MUST(close(channel.reader));
        MUST(close(channel.writer));
    } else if (index % 50 == 1) {
        CHECK_EQ(pthread_kill(pthread_self(), SIGUSR1), 0);
    } else if (index % 50 == 2) {
        block(SIGRTMIN);
        CHECK_EQ(pthread_kill(pthread_self(), SIGRTMIN), 0);
    } else if (index % 2) {
        sched_yield();
    }
    lives++;
}

static long waves_per_sample;

static void make_waves(long index UNUSED)
{
    for (long wave = 0; wave < waves_per_sample; wave++)
        crowd_run(WAVE, live_briefly);
}

/* The margins allow for pools at their fullest. A byte lost for each of ten million exceeds them.
 */
SCENARIO(churn)
{
    enum { MEMORY_MARGIN = 8 * MIB, MAPPING_MARGIN = 200, THREAD_MARGIN = 16 };
    long per_wave = SAMPLES * MAKERS * WAVE;
    Usage first = {0};
    waves_per_sample = (number_from_environment("SOAK_THREADS") + per_wave - 1) / per_wave;
    handle(SIGUSR1, do_nothing, 0);
    for (int sample = 0; sample < SAMPLES; sample++) {
        crowd_run(MAKERS, make_waves);
        nap(SETTLING);
        Usage usage = measure("after", lives);
        first = sample ? first : usage;
        CHECK_LT(usage.memory, first.memory + MEMORY_MARGIN);
        CHECK_LT(usage.mappings, first.mappings + MAPPING_MARGIN);
        CHECK_LT(usage.kernel_threads, first.kernel_threads + THREAD_MARGIN);
        CHECK_EQ(usage.descriptors, first.descriptors);
    }
    CHECK_EQ(lives, waves_per_sample * per_wave);
}

static pthread_barrier_t barrier;

static void use_stack_and_wait(long index UNUSED)
{
    volatile char used[8 * KIB];
    for (long i = 0; i < COUNT_OF(used); i += KIB)
        used[i] = 1;
    lives++;
    pthread_barrier_wait(&barrier);
}

/* Nine tenths must come back. The Gs themselves are kept for reuse. */
SCENARIO(burst)
{
    long count = number_from_environment("SOAK_THREADS");
    make_first_thread();
    Usage before = measure("before", count);
    pthread_barrier_init(&barrier, NULL, count + 1);
    Crowd crowd = crowd_start(count, use_stack_and_wait);
    AWAIT(lives == count);
    Usage peak = measure("with", count);
    pthread_barrier_wait(&barrier);
    crowd_join(crowd);
    nap(2 * SETTLING);
    CHECK_LT(measure("after", count).memory - before.memory, (peak.memory - before.memory) / 10);
}

/* Threads that wake one another. */
#include "bench.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static long total;

static void take_turns(long me)
{
    pthread_mutex_lock(&lock);
    for (long i = 0; i < size; i++) {
        while (total % 2 != me)
            pthread_cond_wait(&changed, &lock);
        total++;
        pthread_cond_signal(&changed);
    }
    pthread_mutex_unlock(&lock);
}

/* Two threads take SIZE turns each, through a mutex and a condition variable. */
double bench_handoff(void)
{
    double elapsed = run_threads(2, take_turns);
    CHECK(total == 2 * size);
    return per(elapsed, total);
}

enum { SEATS = 1000, TOKENS = 10 };
static struct {
    _Alignas(CACHE_LINE) sem_t tokens;
} seats[SEATS];

static void pass_tokens(long me)
{
    for (long i = 0; i < size * TOKENS; i++) {
        CHECK(sem_wait(&seats[me].tokens) == 0);
        sem_post(&seats[(me + 1) % SEATS].tokens);
    }
}

/* A ring of threads passes tokens round SIZE times, through semaphores. */
double bench_ring(void)
{
    for (int i = 0; i < SEATS; i++)
        sem_init(&seats[i].tokens, 0, i % (SEATS / TOKENS) == 0);
    return per(run_threads(SEATS, pass_tokens), size * TOKENS * SEATS);
}

enum { PAIRS = 64, SLOTS = 16 };
static pthread_cond_t drained = PTHREAD_COND_INITIALIZER;
static long slots[SLOTS];
static long head;
static long tail;

static void produce(long item)
{
    while (tail - head == SLOTS)
        pthread_cond_wait(&drained, &lock);
    slots[tail++ % SLOTS] = item;
    pthread_cond_signal(&changed);
}

static void consume(void)
{
    while (tail == head)
        pthread_cond_wait(&changed, &lock);
    total += slots[head++ % SLOTS];
    pthread_cond_signal(&drained);
}

static void produce_or_consume(long me)
{
    for (long item = 1; item <= size; item++) {
        pthread_mutex_lock(&lock);
        if (me % 2)
            produce(item);
        else
            consume();
        pthread_mutex_unlock(&lock);
    }
}

/* Producers and consumers move SIZE items each through one short queue. */
double bench_queue(void)
{
    double elapsed = run_threads(2L * PAIRS, produce_or_consume);
    CHECK(total == PAIRS * size * (size + 1) / 2);
    return per(elapsed, PAIRS * size);
}

enum { CONTENDERS = 64 };

static void count_up(long me)
{
    (void)me;
    for (long i = 0; i < size; i++) {
        pthread_mutex_lock(&lock);
        total++;
        pthread_mutex_unlock(&lock);
    }
}

/* Threads enter one short critical section SIZE times each. */
double bench_mutex(void)
{
    double elapsed = run_threads(CONTENDERS, count_up);
    CHECK(total == CONTENDERS * size);
    return per(elapsed, total);
}

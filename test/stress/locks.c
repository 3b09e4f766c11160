/* Threads fight over a mutex of some kind, a read-write lock and a spin lock, and meet at a
 * barrier. No update may be lost, and no reader may see one half done. */
#include "stress.h"

enum { STEPS_PER_ROUND = 50 };

typedef struct {
    volatile long first, second;
    atomic_long updates;
} Pair;

typedef struct {
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    pthread_spinlock_t spin;
    pthread_barrier_t barrier;
    Pair under_mutex, under_rwlock, under_spin;
    long threads;
    atomic_long arrivals;
    bool is_last_round;
} Arena;

static void update(Pair *pair, bool may_dawdle)
{
    long value = pair->first;
    pair->first = value + 1;
    if (may_dawdle)
        dawdle();
    CHECK_EQ(pair->second, value);
    pair->second = value + 1;
    CHECK_EQ(++pair->updates, value + 1);
}

static void use_mutex(Arena *arena)
{
    struct timespec deadline = deadline_in(CLOCK_REALTIME, random_below(MS / 10));
    long way = random_below(4);
    int error = way == 0   ? pthread_mutex_trylock(&arena->mutex)
                : way == 1 ? pthread_mutex_timedlock(&arena->mutex, &deadline)
                           : pthread_mutex_lock(&arena->mutex);
    if (way == 1 && error == ETIMEDOUT) {
        check_reached(CLOCK_REALTIME, deadline);
    } else if (way != 0 || error != EBUSY) {
        PTHREAD(error);
        update(&arena->under_mutex, true);
        PTHREAD(pthread_mutex_unlock(&arena->mutex));
    }
}

static void use_rwlock(Arena *arena)
{
    if (random_below(3)) {
        PTHREAD(pthread_rwlock_rdlock(&arena->rwlock));
        long seen = arena->under_rwlock.first;
        dawdle();
        CHECK_EQ(arena->under_rwlock.second, seen);
    } else {
        PTHREAD(pthread_rwlock_wrlock(&arena->rwlock));
        update(&arena->under_rwlock, true);
    }
    PTHREAD(pthread_rwlock_unlock(&arena->rwlock));
}

static void use_spin_lock(Arena *arena)
{
    PTHREAD(pthread_spin_lock(&arena->spin));
    update(&arena->under_spin, false);
    PTHREAD(pthread_spin_unlock(&arena->spin));
}

static void fight(void *shared, long index)
{
    static void (*const steps[])(Arena *) = {use_mutex, use_mutex, use_rwlock, use_spin_lock};
    Arena *arena = shared;
    for (long round = 1; !arena->is_last_round; round++) {
        for (int step = 0; step < STEPS_PER_ROUND; step++)
            PICK(steps)(arena);
        arena->arrivals++;
        pthread_barrier_wait(&arena->barrier);
        CHECK_EQ(arena->arrivals, round * arena->threads);
        if (index == 0)
            arena->is_last_round = is_time_up();
        pthread_barrier_wait(&arena->barrier);
    }
}

void locks(void)
{
    static const int types[] = {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE,
                                PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_ADAPTIVE_NP};
    bool is_shared = random_below(6) == 0;
    Arena local = {.threads = 0}, *arena = is_shared ? shared_memory(sizeof *arena) : &local;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PICK(types));
    pthread_mutexattr_setpshared(&attributes, is_shared);
    if (random_below(4) == 0)
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (random_below(4) == 0)
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    arena->threads = RANDOM_IN(2, 24);
    PTHREAD(pthread_mutex_init(&arena->mutex, &attributes));
    PTHREAD(pthread_rwlock_init(&arena->rwlock, NULL));
    PTHREAD(pthread_spin_init(&arena->spin, PTHREAD_PROCESS_PRIVATE));
    PTHREAD(pthread_barrier_init(&arena->barrier, NULL, arena->threads));
    roles_run(arena->threads, fight, arena);
    PTHREAD(pthread_mutex_destroy(&arena->mutex));
}

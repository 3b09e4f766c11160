/* Threads work for `width` under one lock, and then for `grain` alone. */
#include <sched.h>

#include "pattern.h"

enum { READS_PER_WRITE = 19, SPINS = 1000 };

static pthread_mutex_t *mutex = &(pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;

static void use_mutex(long me UNUSED)
{
    CHECK(pthread_mutex_lock(mutex) == 0);
    work(shape->width);
    pthread_mutex_unlock(mutex);
    work(shape->grain);
}

static void read_mostly(long me UNUSED)
{
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    static __thread long uses;
    if (uses++ % (READS_PER_WRITE + 1))
        pthread_rwlock_rdlock(&lock);
    else
        pthread_rwlock_wrlock(&lock);
    work(shape->width);
    pthread_rwlock_unlock(&lock);
    work(shape->grain);
}

/* A lock of the program's own making, which the scheduler cannot see. */
static void spin(long me UNUSED)
{
    static atomic_bool held;
    for (long tries = 0; atomic_exchange(&held, true); tries++) {
        if (tries > SPINS)
            sched_yield();
    }
    work(shape->width);
    held = false;
    work(shape->grain);
}

static double robust_shared(void)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    mutex = share(sizeof(pthread_mutex_t));
    CHECK(pthread_mutex_init(mutex, &kind) == 0);
    return repeat_body();
}

#define WORK(inside, outside) .width = (inside), .grain = (outside)

const Pattern lock_patterns[] = {
    {"light_lock", repeat_body, use_mutex, .threads = 16, WORK(20, US), .rounds = 30000},
    {"light_lock_of_2", repeat_body, use_mutex, .threads = 2, WORK(20, US), .rounds = 200000},
    {"light_lock_of_256", repeat_body, use_mutex, .threads = 256, WORK(20, US), .rounds = 2000},
    {"heavy_lock", repeat_body, use_mutex, .threads = 8, WORK(5 * US, 10 * US), .rounds = 3000},
    {"rw_lock", repeat_body, read_mostly, .threads = 16, WORK(200, 200), .rounds = 20000},
    {"spin_lock", repeat_body, spin, .threads = 16, WORK(100, 400), .rounds = 20000},
    {"robust_shared_lock", robust_shared, use_mutex, .threads = 2, WORK(50, 0), .rounds = 200000},
    {0},
};

/* Robust mutexes whose owner is a thread that ends. */
#include "support/common.h"

static pthread_mutex_t *mutexes;
static atomic_bool locked;
static atomic_int heirs;

/* With and without priority inheritance; private and process-shared. */
static void for_each_kind(void (*check)(void))
{
    for (int kind = 0; kind < 4; kind++) {
        pthread_mutexattr_t attributes;
        dprintf(STDOUT_FILENO, "kind %d\n", kind);
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
        pthread_mutexattr_setprotocol(&attributes, kind & 1 ? PTHREAD_PRIO_INHERIT : 0);
        pthread_mutexattr_setpshared(&attributes, kind & 2 ? PTHREAD_PROCESS_SHARED : 0);
        mutexes = kind & 2 ? shared_memory(PAGE) : malloc(PAGE);
        for (int i = 0; i < 3; i++)
            CHECK_EQ(pthread_mutex_init(&mutexes[i], &attributes), 0);
        heirs = 0;
        locked = false;
        check();
    }
}

static void abandon_first_and_last(long delay)
{
    for (int i = 0; i < 3; i++)
        CHECK_EQ(pthread_mutex_lock(&mutexes[i]), 0);
    CHECK_EQ(pthread_mutex_unlock(&mutexes[1]), 0);
    locked = true;
    nap(delay);
}

static void check_each_held_mutex(void)
{
    thread_run(abandon_first_and_last, 0);
    CHECK_EQ(pthread_mutex_lock(&mutexes[0]), EOWNERDEAD);
    CHECK_EQ(pthread_mutex_lock(&mutexes[1]), 0);
    CHECK_EQ(pthread_mutex_trylock(&mutexes[2]), EOWNERDEAD);
    for (int i = 0; i < 3; i++)
        CHECK_EQ(pthread_mutex_unlock(&mutexes[i]), 0);
    CHECK_EQ(pthread_mutex_lock(&mutexes[0]), ENOTRECOVERABLE);
}

CASE(exit_marks_each_mutex_still_held)
{
    for_each_kind(check_each_held_mutex);
}

static void lock_and_repair(long index UNUSED)
{
    int error = pthread_mutex_lock(&mutexes[0]);
    if (error == EOWNERDEAD) {
        heirs++;
        error = pthread_mutex_consistent(&mutexes[0]);
    }
    CHECK_EQ(error, 0);
    CHECK_EQ(pthread_mutex_unlock(&mutexes[0]), 0);
}

static void check_one_heir(void)
{
    pthread_t owner = thread_start(abandon_first_and_last, 10 * MS);
    AWAIT(locked);
    crowd_run(SEVERAL, lock_and_repair);
    CHECK_EQ(heirs, 1);
    thread_join(owner);
}

CASE(one_waiter_learns_of_the_death)
{
    for_each_kind(check_one_heir);
}

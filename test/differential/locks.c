/* Moves on mutexes and a condition. An actor holds one mutex at most, so there is no deadlock. */
#include "differential.h"

enum { PLAIN, CHECKED, ROBUST, INHERITING, MUTEXES, NONE = -1 };

static pthread_mutex_t mutexes[MUTEXES], guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static long announcements, listeners;
static __thread int held = NONE;

void locks_start(void)
{
    for (int i = 0; i < MUTEXES; i++) {
        pthread_mutexattr_t attributes;
        pthread_mutexattr_init(&attributes);
        if (i >= CHECKED)
            pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
        if (i >= ROBUST)
            pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
        if (i >= INHERITING)
            pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
        CHECK_EQ(pthread_mutex_init(&mutexes[i], &attributes), 0);
    }
}

void locks_abandon(void)
{
    if (held != NONE && held < ROBUST)
        CHECK_EQ(pthread_mutex_unlock(&mutexes[held]), 0);
}

static void lock_or_unlock(void)
{
    if (held != NONE) {
        note("unlock %d", held);
        note_error(pthread_mutex_unlock(&mutexes[held]));
        held = NONE;
        return;
    }
    int index = random_below(MUTEXES), patience = pick_patience();
    pthread_mutex_t *mutex = &mutexes[index];
    note("lock %d patience=%d", index, patience);
    const struct timespec *deadline = DEADLINE(CLOCK_REALTIME, patience);
    int error = !deadline             ? pthread_mutex_lock(mutex)
                : patience == AT_ONCE ? pthread_mutex_trylock(mutex)
                                      : pthread_mutex_timedlock(mutex, deadline);
    if (note_error(error) == EOWNERDEAD)
        error = pthread_mutex_consistent(mutex);
    if (!error)
        held = index;
}

static void stop_listening(void *unused UNUSED)
{
    listeners--;
    CHECK_EQ(pthread_mutex_unlock(&guard), 0);
}

static void await_announcement(void)
{
    int patience = pick_patience();
    const struct timespec *deadline = DEADLINE(CLOCK_REALTIME, patience);
    note("cond wait patience=%d", patience);
    CHECK_EQ(pthread_mutex_lock(&guard), 0);
    listeners++;
    pthread_cleanup_push(stop_listening, NULL);
    int error = 0;
    for (long before = announcements; announcements == before && !error;)
        error = deadline ? pthread_cond_timedwait(&condition, &guard, deadline)
                         : pthread_cond_wait(&condition, &guard);
    note_error(error);
    pthread_cleanup_pop(true);
}

/* Which of several waiters a signal wakes is unspecified. */
static void announce(void)
{
    CHECK_EQ(pthread_mutex_lock(&guard), 0);
    bool is_for_all = listeners > 1 || ONE_IN(3);
    announcements++;
    note("cond %s", is_for_all ? "broadcast" : "signal");
    note_error(is_for_all ? pthread_cond_broadcast(&condition) : pthread_cond_signal(&condition));
    CHECK_EQ(pthread_mutex_unlock(&guard), 0);
}

bool lock_move(void)
{
    static void (*const moves[])(void) = {lock_or_unlock, lock_or_unlock, lock_or_unlock,
                                          await_announcement, announce};
    PICK(moves)();
    return true;
}

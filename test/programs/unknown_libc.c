/* Stands in for functions of libc, as if a later version kept things differently. */
#include "support/common.h"

#include <dlfcn.h>

static bool adds_protocol, hides_clock;
static __typeof__(pthread_mutexattr_setprotocol) *set_protocol;
static __typeof__(pthread_condattr_setclock) *set_clock;

__attribute__((constructor)) static void find_originals(void)
{
    set_protocol = dlsym(RTLD_NEXT, "pthread_mutexattr_setprotocol");
    set_clock = dlsym(RTLD_NEXT, "pthread_condattr_setclock");
}

int pthread_mutexattr_setprotocol(pthread_mutexattr_t *attributes, int protocol)
{
    return set_protocol(attributes, adds_protocol ? PTHREAD_PRIO_INHERIT : protocol);
}

int pthread_condattr_setclock(pthread_condattr_t *attributes, clockid_t clock)
{
    return hides_clock ? 0 : set_clock(attributes, clock);
}

SCENARIO(other_kinds_of_mutex)
{
    adds_protocol = true;
    make_first_thread();
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static atomic_bool is_waiting;

static void wait_once(long index UNUSED)
{
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    for (is_waiting = true; is_waiting;)
        CHECK_EQ(pthread_cond_wait(&condition, &mutex), 0);
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
}

/* glibc's own code shows by counting its waiters in the condition. */
CASE(unknown_conditions_are_left_to_libc)
{
    static const pthread_cond_t unused = PTHREAD_COND_INITIALIZER;
    hides_clock = true;
    pthread_t waiter = thread_start(wait_once, 0);
    AWAIT(is_waiting);
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    CHECK(memcmp(condition.__size, unused.__size, sizeof unused.__size) != 0);
    is_waiting = false;
    CHECK_EQ(pthread_cond_signal(&condition), 0);
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    thread_join(waiter);
}

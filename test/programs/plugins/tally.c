/* Stands between weft and libc, as a lock profiler does. */
#include "tally.h"

#include <dlfcn.h>
#include <pthread.h>

static _Thread_local long locks;
static __typeof__(pthread_mutex_lock) *next_lock;

__attribute__((constructor)) static void find_next(void)
{
    next_lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    locks++;
    return next_lock(mutex);
}

long tally_of_locks(void)
{
    return locks;
}

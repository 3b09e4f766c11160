/* glibc's default kind of mutex, whose lock word is 0, 1, or 2 when there may be waiters. */
#pragma once

#include <pthread.h>

#include "runtime/sys.h"

static inline bool mutex_is_plain(const pthread_mutex_t *mutex)
{
    return mutex->__data.__kind == PTHREAD_MUTEX_NORMAL;
}

static inline _Atomic uint32_t *mutex_word(pthread_mutex_t *mutex)
{
    return (_Atomic uint32_t *)&mutex->__data.__lock;
}

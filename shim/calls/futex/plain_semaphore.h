/* glibc's process-private semaphore, whose first word is both its value and its futex. */
#pragma once

#include <semaphore.h>

#include "runtime/sys.h"

static inline bool semaphore_is_private(const sem_t *semaphore)
{
    enum { SHARING_BYTE = 8 };
    return !semaphore->__size[SHARING_BYTE];
}

static inline _Atomic uint32_t *semaphore_word(sem_t *semaphore)
{
    return (_Atomic uint32_t *)semaphore;
}

/* A library whose constructor starts a thread and waits until it runs. */
#pragma once

#include <pthread.h>

/* Lets that thread finish, and returns its id. */
int starter_finish(void);
/* A thread-local counter, which a library loaded late keeps in dynamic TLS. */
long *starter_counter(void);
/* If the program defines this, that thread calls it while the constructor waits. */
__attribute__((weak)) void starter_hook(void);
/* pthread_cond_wait and pthread_cond_signal, as this library binds them. */
int starter_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
int starter_signal(pthread_cond_t *condition);

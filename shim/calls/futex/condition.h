/* Private condition variables, which weft keeps in its futex table rather than in glibc's form. */
#pragma once

#include <pthread.h>

#include "shim/calls/futex/table.h"
#include "shim/core/call/call.h"

/* Why sys_condition_wait may return before the wait is over. */
enum { CANCEL_WAS_ASKED = 1, CALLER_MUST_UNLOCK };

typedef enum Stage { STAGE_NEW, STAGE_QUEUED, STAGE_UNLOCKED, STAGE_TIMED_OUT } Stage;

/* It stays queued while a signal handler runs, so a signal causes no spurious wake-up. */
typedef struct Waiter {
    FutexWait on_stack, *place;
    pthread_cond_t *condition;
    pthread_mutex_t *mutex;
    Deadline deadline;
    Stage stage;
} Waiter;

Handler sys_condition_wait, sys_condition_wake, sys_condition_leave, sys_note_cancel;

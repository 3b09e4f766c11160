/* A system call of the program's, as its handler sees it. Handlers run on the calling G. */
#pragma once

#include "runtime/call.h"
#include "shim/thread/thread.h"

typedef struct Call {
    long number, arg[6];
    Thread *thread;
    Frame *frame;
    CallKind kind;       /* From the table. */
    SignalSet unblocked; /* What the M must not block during a real call. */
} Call;

/* Returns the result, minus an error, or one of the values below. */
typedef long Handler(Call *call);

enum {
    /* A signal is due. The call restarts if its handler has SA_RESTART, or in any case. */
    RESTART_IF_ALLOWED = ARCH_INTERRUPTED,
    RESTART_ALWAYS = ARCH_NOT_STARTED,
    /* Run the handler again with a whole Frame, on a roomy stack that is not the program's. */
    NEEDS_INTERLUDE = -514,
    /* The Frame is as it should be. */
    FRAME_REPLACED = -515,
};

static inline bool call_is_in_interlude(const Call *call)
{
    return call->frame->state;
}

/* Makes the call for real, as the table's kind or as `kind`. The G's signals interrupt it. */
long real_call(Call *call);
long real_call_as(Call *call, CallKind kind);
long real_call_with(Thread *thread, long number, const long args[6], CallKind kind);

/* Makes a call that does not wait, and that signals do not end. */
long real_try(Thread *thread, long number, const long args[6]);
#define TRY(thread, name, ...) real_try(thread, SYS_##name, (const long[6]){__VA_ARGS__})

/* Runs a job that makes calls of weft's own where the program's seccomp filter does not see them.
 * Hold no Lock that sysmon takes. */
void run_unfiltered(void (*job)(void *), void *arg);

#define COPY_IN(object, address) arch_copy(&(object), (const void *)(address), sizeof(object))
#define COPY_OUT(address, object) arch_copy((void *)(address), &(object), sizeof(object))

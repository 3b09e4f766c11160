/* A system call of the program's, as its handler sees it. Handlers run on the calling G. */
#pragma once

#include "shim/base/signal_set.h"
#include "shim/core/thread/thread.h"

/* Code that runs as the program does cannot use the runtime, so it asks through the gate, with
 * numbers that no kernel has. */
enum {
    CALL_OWN_FIRST = 0x5746,
    CALL_HOLD_REAL_ID = CALL_OWN_FIRST,
    CALL_DROP_REAL_ID,
    CALL_ENTER_TURNSTILE,
    CALL_LEAVE_TURNSTILE,
    CALL_PREPARE_TO_INHERIT,
    CALL_CONDITION_WAIT,
    CALL_CONDITION_WAKE,
    CALL_CONDITION_LEAVE,
    CALL_NOTE_CANCEL,
    CALL_FOREIGN_ENTER,
    CALL_FOREIGN_LEAVE,
    CALL_PROVIDE_RSEQ,
};

typedef struct Call {
    long number, arg[6];
    Thread *thread;
    Frame *frame;
    CallKind kind;       /* From the table. */
    SignalSet unblocked; /* What the M must not block during a real call. */
} Call;

/* Returns the result, minus an error, a RESTART_ value, or one of those below. */
typedef long Handler(Call *call);

enum {
    /* Run the handler again with a whole Frame, on a borrowed stack. */
    NEEDS_BORROWED_STACK = -514,
    /* The Frame is as it should be. */
    FRAME_REPLACED = -515,
};

static inline bool call_has_borrowed_stack(const Call *call)
{
    return call->frame->state;
}

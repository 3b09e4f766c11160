/* Real system calls on behalf of a Thread. On the calling G. */
#pragma once

#include "runtime/netpoll.h"
#include "shim/core/call/call.h"

/* What a CALL_DIRECT returns if weft cut it short. Any other kind is made again. */
enum { DIRECT_CALL_CUT = -516 };

/* Makes the call for real, as the table's kind or as `kind`. The G's signals interrupt it. */
long real_call(Call *call);
long real_call_as(Call *call, CallKind kind);
long real_call_with(Thread *thread, long number, const long args[6], CallKind kind);

/* As real_call. A call that is made again begins a try of each wait that is not NULL, and takes
 * that descriptor as the argument in the same place. The caller ends the tries. */
enum { KEPT_ARGUMENTS = 3 };
long real_call_keeping(Call *call, PollWait *const waits[KEPT_ARGUMENTS]);

/* Makes a call that does not wait, and that signals do not end. */
long real_try(Thread *thread, long number, const long args[6]);
#define TRY(thread, name, ...) real_try(thread, SYS_##name, (const long[6]){__VA_ARGS__})

/* Copies of real_call, which unblocks nothing, and of real_try, for the few hottest callers. */
long real_call_in_line(Call *call);
long real_try_in_line(Thread *thread, long number, const long args[6]);

/* For weft's signal handler: any signal may have cut a call short, and a filter may have refused
 * it. */
void real_note_interruption(void);
void real_note_refusal(const siginfo_t *info);

/* An interlude is a G's stay in weft on a borrowed stack, with all of its registers saved. It is
 * how a G is preempted, makes a trapped call or takes a signal with nothing on its own stack. */
#pragma once

#include "arch/frame.h"

typedef void InterludeBody(Frame *frame, long arg);

/* Tops up a small reserve of stacks. Returns false if it is nearly gone. */
bool interlude_stock(void);

/* Start one from a patched call, or from a handler that interrupted the program. */
noreturn void interlude_from_gate(const Frame *light, InterludeBody *body, long arg);
noreturn void interlude_from_handler(const ucontext_t *context, const siginfo_t *info,
                                     InterludeBody *body);

/* What interlude_from_handler was given. */
const siginfo_t *interlude_cause(Frame *frame);

/* Ends it. Returns only if attention is urgent. */
void interlude_resume(Frame *frame);

/* For a G that will never resume: gives the stack up as of its next switch. */
void interlude_abandon(Frame *frame);

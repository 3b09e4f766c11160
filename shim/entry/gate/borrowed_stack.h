/* A stack that a G borrows for a stay in weft, with all of its registers saved. It is how a G is
 * preempted, makes a trapped call or takes a signal with nothing on its own stack. */
#pragma once

#include "runtime/sys.h"

typedef void BorrowedBody(Frame *frame, long arg);

/* Tops up a small reserve of stacks. Returns false if it is nearly gone. */
bool borrowed_stacks_stock(void);

/* Move to one from a patched call, or from a handler that interrupted the program. */
noreturn void borrow_stack_from_gate(const Frame *light, BorrowedBody *body, long arg);
noreturn void borrow_stack_from_handler(const ucontext_t *context, const siginfo_t *info,
                                        BorrowedBody *body);

/* What borrow_stack_from_handler was given. */
const siginfo_t *borrowed_stack_cause(Frame *frame);

/* Goes back to the program. Returns only if attention is urgent. */
void borrowed_stack_resume(Frame *frame);

/* For a G that will never resume: gives the stack up as of its next switch. */
void borrowed_stack_abandon(Frame *frame);

/* At activation, which fails without memory; and once the scheduler has stopped. */
bool borrowed_stacks_init(void);
void borrowed_stacks_release(void);

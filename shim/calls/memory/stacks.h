/* The mappings that glibc makes for stacks. On the calling G unless a comment says otherwise.
 * Those that return bool say whether they dealt with the call. */
#pragma once

#include "shim/core/call/call.h"

/* What glibc has done so far in one pthread_create. */
typedef struct NewStack {
    struct Stack *stack;
    bool has_guard, was_reshaped;
} NewStack;

/* As the program, around a call that makes a thread; the second time with NULL. */
void stacks_expect(Thread *thread, NewStack *stack);

bool stacks_init(void);

bool stacks_map(Call *call, long *result);
bool stacks_protect(Call *call, long *result);
bool stacks_advise(Call *call, long *result);
bool stacks_unmap(Call *call);

/* Whether this madvise is glibc's at the end of a thread that cannot have used much stack. */
bool stacks_can_skip_advice(Call *call);

/* Call when `parent` starts a thread whose control block is at `tls`. Returns how much stack it is
 * known to have below `sp`. */
size_t stacks_note_clone(Thread *parent, uintptr_t tls, uintptr_t sp);

/* For a lasting change to that range. If it is in the caller's stack, that is not used again. */
void stacks_note_change(uintptr_t start, size_t size);

/* On any M: unmaps the stacks that have lain unused since the last call, or all unused ones. */
void stacks_trim(bool all);
bool stacks_need_trim(void);

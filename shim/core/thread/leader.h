/* A process that renices or pins this one by its id changes the leader, and means the first Thread.
 * The kernel tells nobody, so that Thread checks at moments when it is awake anyway. On a G. */
#pragma once

#include "shim/core/thread/thread.h"

/* How old the last check may be: where the Thread could tell, and where it merely goes on. */
#define LEADER_CHECK_FRESH ((Nanos)1)
#define LEADER_CHECK_RECENT (250 * MILLISECOND)

bool leader_check_is_older(Nanos age);

static inline bool leader_needs_check(const Thread *thread, Nanos age)
{
    return UNLIKELY(thread == thread_first) && leader_check_is_older(age);
}

void leader_note_check(void);

/* For when a child has ended, which may have been renice or taskset. */
void leader_forget_check(void);

/* A check needs a borrowed stack, so this sends the Thread out of the gate the long way. There is
 * no signal for it to find. */
static inline void leader_check_soon(Thread *thread)
{
    if (leader_needs_check(thread, LEADER_CHECK_RECENT))
        *thread_attention(thread) |= ATTENTION_SIGNAL;
}

/* A Thread's timer slack, which needs no kernel thread. On the calling G. */
#pragma once

#include "shim/core/thread/thread.h"

/* Says that the value is too large to keep here, and that the kernel has it. */
#define SLACK_UNKNOWN UINT32_MAX

typedef struct Slack {
    uint32_t current, initial; /* The second is what setting it to 0 brings back. */
} Slack;

DEFINE_PART(Slack, slack_of, Thread, parts.slack)

void slack_adopt_first(Thread *thread, Nanos slack);

static inline void slack_inherit(Thread *child, Thread *parent)
{
    slack_of(child)->current = slack_of(child)->initial = slack_of(parent)->current;
}

/* Records a value other than 0, and sees that weft's timers keep to it. */
void slack_set(Thread *thread, uint64_t slack);

/* For a Thread that has just been bound, whose waits are the kernel's from now on. */
void slack_bring_home(Thread *thread);

/* For a bound Thread. A real-time policy takes its slack away, and any other brings the initial one
 * back. */
void slack_follow_policy(Thread *thread, bool is_real_time);

/* Around a fork or an exec, which passes on the kernel thread's. The first's result is for the
 * second. */
long slack_lend(Thread *thread);
void slack_take_back(long lent);

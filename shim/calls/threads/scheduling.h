/* Affinity, policy and priority. On a borrowed stack. */
#pragma once

#include "shim/core/call/call.h"

/* The first two take the thread's id as their first argument; the others after a `which`. */
Handler sys_get_scheduling, sys_set_scheduling, sys_get_priority, sys_set_priority;

/* A process that renices or pins this one by its id reaches the leader, and means the first Thread.
 * The first of these is for any M. The second binds that Thread, on any M but sysmon. */
bool scheduling_of_leader_has_changed(void);
void scheduling_follow_leader(void);

/* The same on the first Thread, which moves at once. */
void scheduling_check_leader(void);

/* On any stack, before a call that would show such a change: follows it, unless that was done in
 * this tick of the clock. Returns false if it needs a borrowed stack. */
bool scheduling_refresh(Call *call);

/* On the Thread, as it answers ATTENTION_PREEMPT: frees it if its scheduling has been put back. */
void scheduling_settle(Thread *thread);

/* Real system calls, and how a P gets away from an M that is stuck. */
#pragma once

#include "runtime/sched/model.h"

/* For sysmon: takes the P from the call that P.call named. */
bool call_retake(P *p, uint64_t call);

/* For sysmon, when Gs are waiting and no M can be made: cuts one blocked call short. Its G must let
 * others run before it makes the call again. */
void call_recall_m(void);

static inline CallKind call_kind(uint64_t call)
{
    return (CallKind)(call & 1);
}

/* For sysmon, to take the P from an M that is stuck in the program, as in a page fault: first warn
 * it and raise ATTENTION_PREEMPT, then evict it if that has long gone unanswered. */
void call_warn(M *m);
void call_evict(P *p, M *m);

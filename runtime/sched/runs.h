/* Measures the runs under way, and carries out the policy's verdicts on them. For sysmon only. */
#pragma once

#include "runtime/mechanism/model.h"

/* What one of sysmon's looks has found so far. */
typedef struct Look {
    Nanos now, elapsed;
    Nanos cpu_time;      /* What the Ms that were measured have used since the last look. */
    unsigned processors; /* Those of their groups. */
    Nanos stopped_at;    /* See faults.h. */
    unsigned events;
    bool wants_second_look, has_acted;

    /* Of the group in hand. */
    Nanos polled_at;
    unsigned queued, busy_ps;
    bool has_measured;
} Look;

void runs_watch_p(P *p, Look *look);
void runs_watch_outside(Group *group, Look *look);

/* At the end of a look: judges whether Ms have been waiting for pages. */
void runs_look_for_faults(const Look *look);

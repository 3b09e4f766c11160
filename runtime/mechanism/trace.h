/* The writer's side of tracing. */
#pragma once

#include "runtime/mechanism/model.h"
#include "runtime/view.h"

/* For the owner of `p`, and only if trace_is_on. */
void trace_run_begin(P *p, G *g);
void trace_run_end(P *p, Stop stop);
void trace_steal(P *p, P *victim, G *g);

/* With sched.lock held, and only if trace_is_on. */
void trace_outside_begin(M *m, G *g);
void trace_outside_end(M *m, Stop stop);

/* What the runtime itself needs of parked Gs. */
#pragma once

#include "runtime/mechanism/model.h"

/* On any M: wakes the Gs whose deadlines have passed. */
void park_wake_due(Timers *timers, Nanos now, GList *woken);

/* The same for every P of a group, after which it sets the alarm again. */
void park_answer_alarm(Group *group, GList *woken);

/* Only a hint, for reports. */
bool g_is_parked(G *g);

/* Has the netpoller wake an M for the earliest timer. Not for handlers that interrupted weft. */
#pragma once

#include "runtime/portable.h"

/* Call after starting a timer. */
void alarm_cover(Nanos when);

/* When it goes off, or FOREVER. It may be in the past until somebody has answered it. */
Nanos alarm_time(void);

/* The two halves of that answer, between which the caller fires every timer that is due. */
void alarm_clear(void);
void alarm_cover_all(void);

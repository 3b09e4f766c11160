/* How the service and the proxies wait for something to do. On those Ms unless a comment says
 * otherwise. */
#pragma once

#include "runtime/machine.h"

/* Between these an M may make calls of weft's own. The first fails once the process is sealed, and
 * an M that sees it become so must leave. */
bool news_enter(void);
void news_leave(void);

/* Between those: waits for a signal that nobody has noticed, the bell, or pending work. */
void news_await(M *m, Nanos until);

/* In a sealed process: waits for pending work, or an announcement after the count was `seen`. */
uint32_t news_count(void);
void news_await_sealed(M *m, uint32_t seen);

/* Anywhere: wakes the service. */
void news_announce(void);

/* On a G that has just sealed the process: waits until every M has left. */
void news_evict(void);

/* For an M that a signal has taken from the program, unless a filter may forbid the bell. */
void news_note_signal(void);

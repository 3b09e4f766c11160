/* Making and ending kernel threads. Not for handlers that interrupted weft. */
#pragma once

#include "runtime/mechanism/model.h"

enum { M_STACK_SIZE = 8 * ARCH_PAGE };

/* The head of the list of every M ever made. Those without a thread have a tid of 0. */
extern M *_Atomic m_newest;

/* Returns an M that has no kernel thread yet, or NULL at the limit or without memory. The
 * caller may change its group until it starts. */
M *m_new(MKind kind);

/* Makes `m` the calling kernel thread's. */
void m_adopt_caller(M *m);

/* Give `m` a kernel thread that inherits the caller's kernel state, or discard `m` and return
 * false. m_start also waits until the thread is prepared. */
bool m_start(M *m, void (*body)(M *));
bool m_start_async(M *m, void (*body)(M *));

/* A worker's body runs even if this is false, so that it can give back its P. */
bool m_is_prepared(M *m);

/* Ends the calling kernel thread. Its M is reused later. */
noreturn void m_exit(M *m);

/* The same for one whose kernel thread has been killed. */
void m_bury(M *m);

/* Both return the first of all Ms. The second keeps new ones from starting until m_unlock_all. */
M *m_first(void);
M *m_lock_all(void);
void m_unlock_all(void);

/* All Ms as a ring, which NULL enters at the first. */
M *m_after(M *m);

uint64_t m_peak_count(void);

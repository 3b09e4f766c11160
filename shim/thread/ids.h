/* Ids for Threads, which no other thread in the pid namespace has. On any M. */
#pragma once

#include "shim/thread/thread.h"

/* Ids lie above every kernel id, and are small enough to fit in a CPU clock's id. */
enum { THREAD_ID_MIN = 1 << 22, THREAD_ID_END = 1 << 28 };

/* At activation. Returns false if no ids can be had. */
bool ids_init(void);

/* Returns a free id, which then leads to `thread`, or 0. */
int id_take(Thread *thread);
void id_release(int id);

/* The Thread that has this id, or NULL. It may have ended by the time that the caller looks. */
Thread *id_owner(int id);

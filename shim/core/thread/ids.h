/* Ids for Threads, which no other thread in the pid namespace has. On any M. */
#pragma once

#include "shim/core/thread/thread.h"

struct Thread;

/* Ids lie above every kernel id, and are small enough to fit in a CPU clock's id. */
enum { THREAD_ID_MIN = 1 << 22, THREAD_ID_END = 1 << 28 };

/* At activation. Returns false if no ids can be had. */
bool ids_init(void);

/* Whether ids_grow should come before the next id_take. It makes system calls. */
bool ids_are_scarce(void);
void ids_grow(void *unused);

/* Returns a free id, which then leads to `thread`, or 0. */
int id_take(struct Thread *thread);
void id_release(int id);

/* The Thread that has this id, or NULL. It may have ended by the time that the caller looks. */
struct Thread *id_owner(int id);

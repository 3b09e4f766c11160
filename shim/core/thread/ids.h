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

/* An alias is an id of the kernel's that the program may have seen in the place of a Thread's. The
 * last returns 0 for any other number; most callers want thread_true_id. */
void id_add_alias(int real_id, int id);
void id_drop_alias(int real_id, int id);
int id_behind_alias(int real_id);

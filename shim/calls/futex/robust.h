/* Robust lists: the locks that must learn of their owner's end. */
#pragma once

#include "shim/core/call/call.h"

typedef struct ThreadRobust {
    struct robust_list_head *list;
    int real_id;            /* The home's id that it was last given, or 0. */
    uint16_t real_id_holds; /* How many locks it holds under that. */
    bool has_lasting_id;    /* It keeps that home, which has registered this list. */
    uint8_t turnstile;      /* One more than the index of the one that it is in. */
} ThreadRobust;

DEFINE_PART(ThreadRobust, robust_of, Thread, parts.robust)

Handler sys_set_robust_list, sys_get_robust_list;

/* On a Thread that is ending: marks its locks and wakes a waiter of each. Those that it holds under
 * its home's id are left on the list. */
void robust_release_all(Thread *thread);

/* Which descriptors are open on a Place. On a G. */
#pragma once

#include "shim/calls/proc/places.h"

enum { MARK_CHAINS = 256, MARK_TEXT_ROOM = 4000 };

typedef struct Mark Mark;
extern Mark *_Atomic mark_chains[MARK_CHAINS];

/* False for almost every descriptor, at the cost of one load. */
static inline bool mark_is_possible(int fd)
{
    return UNLIKELY(PEEK(mark_chains[(unsigned)fd % MARK_CHAINS]));
}

/* For a descriptor that has just been made. PLACE_NONE removes a mark. */
void mark_set(int fd, Place place);

/* The kind is PLACE_NONE if it has none. */
Place mark_find(int fd);

/* Call when `copy` may have become a descriptor of the same file as `fd`. */
void mark_copy(int fd, int copy);

/* A file that is read in pieces shows one moment, so its text is kept from one to the next. */
void mark_save_text(int fd, const Text *text);
void mark_load_text(int fd, Text *text);

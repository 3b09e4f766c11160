/* A blocking call on one descriptor, made of tries that do not block. On the calling G. */
#pragma once

#include "shim/io/files.h"

typedef struct Blocking Blocking;

struct Blocking {
    Call *call;
    File *file;
    /* Returns -EAGAIN to wait for more. With `may_block`, it makes the plain blocking call. */
    long (*attempt)(Blocking *blocking, int fd, bool may_block);
    uint8_t direction;
    bool is_exclusive; /* It uses up what it finds, so one such call at a time is woken. */
    bool skips_first;  /* The File is known to have had nothing since its last event. */
    uint32_t edges;    /* As they were before the attempt in hand. */
};

/* Returns what an attempt did, or how the wait ended: -EAGAIN, -EINTR or a restart. */
long blocking_run(Blocking *blocking);

/* The File, if the Thread's calls on it may park; else NULL. */
static inline File *blocking_file(const Call *call)
{
    return UNLIKELY(PEEK(call->thread->bound)) ? NULL : files_get((int)call->arg[0]);
}

/* The conditions that poll reports at once. */
long blocking_poll(Thread *thread, int fd, short events);

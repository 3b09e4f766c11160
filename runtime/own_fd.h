/* A descriptor of weft's own, whose number can change while other threads use it. */
#pragma once

#include "runtime/portable.h"

typedef struct OwnFd {
    /* The number plus one, and below it how many are using that number. Each use writes it, so it
     * has a cache line to itself. */
    _Alignas(64) _Atomic uint64_t word;
    _Atomic int stragglers; /* How many are still using the number before. */
} OwnFd;

void own_fd_init(OwnFd *own, int fd);

/* The number, or -1. Only for a caller that knows that no move is under way. */
int own_fd_peek(OwnFd *own);

/* The number stays good until it is passed to own_fd_drop. */
int own_fd_take(OwnFd *own);
void own_fd_drop(OwnFd *own, int fd);

/* Changes to a duplicate, and waits until nobody uses the old number. `hurry` must make those who
 * are blocked on it return. One move at a time. */
void own_fd_move(OwnFd *own, int fd, void (*hurry)(void));

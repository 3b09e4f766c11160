/* Waiting for any of several descriptors, for poll, select and epoll_wait. On the calling G. */
#pragma once

#include "shim/base/deadline.h"
#include "shim/core/call/call.h"
#include "shim/core/files/files.h"

/* A call on more descriptors than this blocks in the kernel. */
enum { INTERESTS_MAX = 64, INTERESTS_INLINE = 2 };

typedef struct Interest {
    File *file;
    uint32_t generation, edges;
    PollWait wait;
} Interest;

typedef struct Readiness Readiness;

struct Readiness {
    Call *call;
    /* Makes the call for real, waiting up to `span`. It returns 0 if nothing is ready. */
    long (*ask)(Readiness *readiness, Nanos span);
    /* Calls readiness_add for each descriptor. Returns false if it cannot. */
    bool (*list)(Readiness *readiness);
    bool is_exclusive, is_direct;
    Deadline deadline; /* Set by readiness_await. */

    long first_answer;
    unsigned count;
    Interest *interests, first_few[INTERESTS_INLINE];
};

bool readiness_add(Readiness *readiness, int fd, unsigned directions);

/* Returns what `ask` did, or -EINTR. */
long readiness_await(Readiness *readiness, Nanos span);

/* For `ask`. */
long readiness_call(Readiness *readiness, long number, const long args[6], Nanos span);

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
    bool has_waited;   /* Then the kernel would be past the checks with which the call begins. */
    Deadline deadline; /* Set by readiness_await. */

    long first_answer;
    unsigned count;
    Interest *interests, first_few[INTERESTS_INLINE];
};

/* Field by field: most of a Readiness is for calls that must wait. */
static inline void readiness_prepare(Readiness *readiness, Call *call,
                                     long (*ask)(Readiness *, Nanos), bool (*list)(Readiness *))
{
    readiness->call = call;
    readiness->ask = ask;
    readiness->list = list;
    readiness->is_exclusive = readiness->is_direct = readiness->has_waited = false;
    readiness->deadline = (Deadline){CLOCK_MONOTONIC, 0};
}

bool readiness_add(Readiness *readiness, int fd, unsigned directions);

/* Waits under the program's signal mask at `mask`, if any. Returns what `ask` did, or -EINTR. */
long readiness_await(Readiness *readiness, Nanos span, long mask, long mask_size);

/* The same for the program's timespec at `address`, if any, which gets the time that is left. */
long readiness_await_timespec(Readiness *readiness, long address, long mask, long mask_size);

/* Reads such a timespec. None is FOREVER. */
long readiness_read_span(long address, Nanos *span);

/* For `ask`. */
long readiness_call(Readiness *readiness, long number, const long args[6], Nanos span);

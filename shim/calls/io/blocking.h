/* A blocking call on one descriptor, made of tries that do not block. On the calling G. */
#pragma once

#include "shim/calls/io/attempt.h"
#include "shim/calls/io/files_kind.h"
#include "shim/core/thread/binding.h"

/* Returns what an attempt did, or how the wait ended: -EAGAIN, -EINTR or a restart. */
long blocking_run(Blocking *blocking);

/* What a transfer acts on. A filter may forbid finding out, and then it counts as a plain file. */
typedef struct Target {
    File *file;
    FileKind kind;
    bool may_park; /* Neither the Thread nor the file's mode is against it. */
} Target;

static inline Target blocking_target(const Call *call)
{
    unsigned bound = thread_bound(call->thread);
    File *file = UNLIKELY(bound & BOUND_FILTER) ? NULL : files_get((int)call->arg[0]);
    FileKind kind = file ? files_kind(call->thread, file) : FILE_PLAIN;
    return (Target){file, kind,
                    kind_can_be_tried(kind) && !bound && !PEEK(file->seems_nonblocking)};
}

/* Makes the program's call for real, and keeps its file unless it is sure not to wait. */
long blocking_pass(Call *call, Target target);

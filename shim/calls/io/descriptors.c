#include "shim/calls/io/descriptors.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/sched.h>

#include "shim/base/user_memory.h"
#include "shim/calls/io/blocking.h"
#include "shim/calls/io/files_waits.h"
#include "shim/calls/io/owner.h"
#include "shim/calls/io/table_size.h"
#include "shim/core/call/bound_call.h"
#include "shim/core/call/real.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/ids.h"

/* Makes a call that closes `fd`. */
static long closing(Call *call, int fd)
{
    File *file = files_get(fd);
    if (!file)
        return real_call(call);
    uint8_t reuses = files_begin_close(file);
    long result = real_call_in_line(call);
    files_end_close(file, reuses);
    return result;
}

long sys_close(Call *call)
{
    table_size_note_closing(call->thread, call->arg[0], call->arg[0]);
    return closing(call, (int)call->arg[0]);
}

static long close_known(Thread *thread, unsigned first, unsigned last)
{
    for (File *file; (file = files_next_known(first)) && (unsigned)file->poll.fd <= last;
         first = file->poll.fd + 1) {
        Call close = {
            .number = SYS_close, .arg = {file->poll.fd}, .thread = thread, .kind = CALL_MAY_BLOCK};
        if (!hidden_is(file->poll.fd) && sys_close(&close) == RESTART_ALWAYS)
            return RESTART_ALWAYS;
    }
    return 0;
}

long sys_close_range(Call *call)
{
    unsigned first = call->arg[0], last = call->arg[1], flags = call->arg[2];
    Call unshare = {.number = SYS_unshare, .arg = {CLONE_FILES}, .thread = call->thread};
    /* An empty range shows whether the kernel and any filter allow the call. */
    long error = first > last
                     ? -EINVAL
                     : TRY(call->thread, close_range, ~0U, ~0U, flags & ~CLOSE_RANGE_UNSHARE);
    if (!error && flags & CLOSE_RANGE_UNSHARE)
        error = bind_for_call(&unshare, BOUND_STATE | BOUND_FILES);
    if (error || flags & CLOSE_RANGE_CLOEXEC)
        return error ? error : real_call(call);
    table_size_note_closing(call->thread, first, last);
    error = close_known(call->thread, first, last);
    return error ? error : hidden_close_range(first, last);
}

long sys_dup(Call *call)
{
    files_note_duplicate((int)call->arg[0]);
    long fd = real_call(call);
    table_size_note_chosen(fd);
    return fd;
}

long sys_dup_onto(Call *call)
{
    int from = (int)call->arg[0], to = (int)call->arg[1];
    if (from == to)
        return real_call(call);
    files_note_duplicate(from);
    files_make_way(to);
    if (UNLIKELY(hidden_is(to))) {
        if (call->number == SYS_dup3 && (int)call->arg[2] & ~O_CLOEXEC)
            return -EINVAL;
        long error = thread_bound(call->thread) & BOUND_FILES ? -EBUSY
                     : SYS(fcntl, from, F_GETFD) < 0          ? -EBADF
                                                              : hidden_vacate(to);
        if (error)
            return error;
    }
    long fd = closing(call, to);
    table_size_note_chosen(fd);
    return fd;
}

long sys_fcntl(Call *call)
{
    long result;
    switch ((int)call->arg[1]) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        files_make_way((int)call->arg[2]);
        files_make_way(result = sys_dup(call));
        return result;
    case F_SETFL:
        if (!(result = real_call(call)))
            files_note_change((int)call->arg[0], call->arg[2] & O_NONBLOCK);
        return result;
    case F_SETLK:
        files_prepare_for_lock(call->thread);
        return real_call(call);
    case F_SETLKW:
        files_prepare_for_lock(call->thread);
        __attribute__((fallthrough));
    case F_OFD_SETLKW:
        call->kind = CALL_BLOCKS;
        return files_call_keeping(call);
    case F_SETOWN:
    case F_SETOWN_EX:
        return owner_set(call);
    case F_GETOWN:
    case F_GETOWN_EX:
        return owner_get(call);
    default:
        return real_call(call);
    }
}

/* At an offset of -1, these work on pipes and sockets too. */
long sys_transfer_at(Call *call)
{
    return call->arg[3] == -1 ? blocking_pass(call, blocking_target(call)) : real_call(call);
}

#include "shim/calls/io/poll.h"

#include <poll.h>
#include <sys/select.h>

#include "shim/base/user_memory.h"
#include "shim/calls/io/epolls.h"
#include "shim/calls/io/files_kind.h"
#include "shim/calls/io/files_waits.h"
#include "shim/calls/io/readiness.h"
#include "shim/calls/io/table_size.h"
#include "shim/core/call/real.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/deliver.h"
#include "shim/core/signal/expose.h"
#include "shim/core/signal/mask.h"
#include "shim/core/signal/state.h"

enum { SELECT_SETS = 3, WRITE_SET = 1, WORD_BITS = 64, SELECT_WORDS = FD_SETSIZE / WORD_BITS };

static Nanos from_milliseconds(long argument)
{
    return (int)argument < 0 ? FOREVER : (int)argument * MILLISECOND;
}

static long to_milliseconds(Nanos span)
{
    return span == FOREVER ? -1 : nanos_min((span + MILLISECOND - 1) / MILLISECOND, INT32_MAX);
}

static long read_span(long address, Nanos *span)
{
    *span = FOREVER;
    return address ? timespec_read(address, span) : 0;
}

static long await_masked(Readiness *readiness, Nanos span, long mask, long mask_size)
{
    Thread *thread = readiness->call->thread;
    long result = mask_begin_swap(thread, mask, mask_size);
    if (!result)
        result = readiness_await(readiness, span);
    /* poll and select, though not epoll, see a signal even when they do not wait. */
    if (!result && !span && !readiness->is_exclusive && signal_is_due(thread))
        result = -EINTR;
    return mask_end_swap(thread, result);
}

static struct timespec time_left(const Readiness *readiness)
{
    return to_timespec(deadline_remaining(readiness->deadline));
}

/* The kernel has just written every entry, so they can be touched. */
static long mark_hidden(struct pollfd *entries, unsigned count, long ready)
{
    for (struct pollfd *entry = entries; entry < entries + count; entry++) {
        if (hidden_is(entry->fd)) {
            ready += !entry->revents;
            entry->revents = POLLNVAL;
        }
    }
    return ready;
}

/* Each `ask` uses the program's own call, which is the one that its filter allows. */
static long ask_poll(Readiness *readiness, Nanos span)
{
    const Call *call = readiness->call;
    struct timespec time = to_timespec(span);
    long timeout = call->number == SYS_poll ? to_milliseconds(span)
                   : span == FOREVER        ? 0
                                            : (long)&time;
    long ready = readiness_call(readiness, call->number,
                                (long[6]){call->arg[0], call->arg[1], timeout}, span);
    return ready < 0 ? ready : mark_hidden((void *)call->arg[0], call->arg[1], ready);
}

static bool list_poll(Readiness *readiness)
{
    const short writing = POLLOUT | POLLWRNORM | POLLWRBAND;
    const struct pollfd *entries = (const void *)readiness->call->arg[0];
    unsigned count = readiness->call->arg[1];
    struct pollfd entry;
    for (unsigned i = 0; i < count; i++) {
        if (COPY_IN(entry, entries + i))
            return false;
        unsigned directions = (entry.events & writing ? POLLER_WRITE : 0) |
                              (entry.events & ~writing || !entry.events ? POLLER_READ : 0);
        if (entry.fd >= 0 && !readiness_add(readiness, entry.fd, directions))
            return false;
    }
    return true;
}

/* Field by field: most of a Readiness is for calls that must wait. */
static void prepare(Readiness *readiness, Call *call, long (*ask)(Readiness *, Nanos),
                    bool (*list)(Readiness *))
{
    readiness->call = call;
    readiness->ask = ask;
    readiness->list = list;
    readiness->is_exclusive = readiness->is_direct = false;
    readiness->deadline = (Deadline){CLOCK_MONOTONIC, 0};
}

long sys_poll(Call *call)
{
    Readiness readiness;
    prepare(&readiness, call, ask_poll, list_poll);
    return await_masked(&readiness, from_milliseconds(call->arg[2]), 0, 0);
}

/* ppoll and pselect6 write back the time that is left. */
static long await_timespec(Readiness *readiness, long address, long mask, long mask_size)
{
    Nanos span;
    long result = read_span(address, &span);
    if (result)
        return result;
    result = await_masked(readiness, span, mask, mask_size);
    if (span && span != FOREVER && readiness->deadline.at) {
        struct timespec left = time_left(readiness);
        COPY_OUT(address, left);
    }
    return result;
}

long sys_ppoll(Call *call)
{
    Readiness readiness;
    prepare(&readiness, call, ask_poll, list_poll);
    return await_timespec(&readiness, call->arg[2], call->arg[3], call->arg[4]);
}

/* The kernel overwrites the sets, so it is asked about copies. */
typedef struct Selection {
    Readiness readiness;
    size_t size;
    uint64_t sets[SELECT_SETS][SELECT_WORDS];
} Selection;

static long copy_sets(Selection *selection, bool is_out)
{
    for (int i = 0; i < SELECT_SETS; i++) {
        void *theirs = (void *)selection->readiness.call->arg[1 + i], *ours = selection->sets[i];
        if (theirs && arch_copy(is_out ? theirs : ours, is_out ? ours : theirs, selection->size))
            return -EFAULT;
    }
    return 0;
}

/* Any fault is left for the call itself to find. */
static bool selects_hidden(const Call *call)
{
    for (unsigned fd = 0; (fd = hidden_next(fd, (int)nanos_max(0, (int)call->arg[0]))) != ~0U; fd++)
        for (int i = 0; i < SELECT_SETS; i++) {
            uint8_t bits;
            if (call->arg[1 + i] && !COPY_IN(bits, call->arg[1 + i] + fd / 8) && bits >> fd % 8 & 1)
                return true;
        }
    return false;
}

static long ask_select(Readiness *readiness, Nanos span)
{
    Selection *selection = (Selection *)readiness;
    const Call *call = readiness->call;
    struct timespec time = to_timespec(span);
    long arg[6] = {call->arg[0], [4] = span == FOREVER ? 0 : (long)&time};
    if (call->number == SYS_select)
        time.tv_nsec = (time.tv_nsec + MICROSECOND - 1) / MICROSECOND;
    for (int i = 0; i < SELECT_SETS; i++)
        arg[1 + i] =
            call->arg[1 + i] && selection->size ? (long)selection->sets[i] : call->arg[1 + i];
    if (selects_hidden(call))
        return -EBADF;
    return copy_sets(selection, false) ? -EFAULT
                                       : readiness_call(readiness, call->number, arg, span);
}

static bool list_select(Readiness *readiness)
{
    Selection *selection = (Selection *)readiness;
    const Call *call = readiness->call;
    if (copy_sets(selection, false))
        return false;
    for (int set = 0; set < SELECT_SETS; set++)
        for (size_t word = 0; call->arg[1 + set] && word < selection->size / 8; word++)
            for (uint64_t bits = selection->sets[set][word]; bits; bits &= bits - 1) {
                int fd = (int)word * WORD_BITS + __builtin_ctzll(bits);
                if (fd < (int)call->arg[0] &&
                    !readiness_add(readiness, fd, set == WRITE_SET ? POLLER_WRITE : POLLER_READ))
                    return false;
            }
    return true;
}

/* Sets beyond the usual size go to the kernel as they are, in one blocking call. */
static long select_large(Call *call, long mask, long mask_size)
{
    long error = mask_begin_swap(call->thread, mask, mask_size);
    call->arg[5] = 0;
    long result = error ? error : selects_hidden(call) ? -EBADF : real_call(call);
    return mask_end_swap(call->thread, result == RESTART_ALWAYS ? -EINTR : result);
}

static bool prepare_selection(Selection *selection, Call *call)
{
    prepare(&selection->readiness, call, ask_select, list_select);
    if ((int)call->arg[0] > 0)
        call->arg[0] = table_size_clamp(call->thread, call->arg[0]);
    selection->size = ((unsigned)call->arg[0] + WORD_BITS - 1UL) / WORD_BITS * sizeof(uint64_t);
    return selection->size <= sizeof selection->sets[0];
}

static long finish_selection(Selection *selection, long result)
{
    return result >= 0 && copy_sets(selection, true) ? -EFAULT : result;
}

long sys_select(Call *call)
{
    Selection selection;
    struct timeval time;
    Nanos span = FOREVER;
    if (!prepare_selection(&selection, call))
        return select_large(call, 0, 0);
    if (call->arg[4]) {
        if (COPY_IN(time, call->arg[4]))
            return -EFAULT;
        struct timespec exact = {time.tv_sec + time.tv_usec / (SECOND / MICROSECOND),
                                 time.tv_usec % (SECOND / MICROSECOND) * MICROSECOND};
        if (timespec_read((long)&exact, &span))
            return -EINVAL;
    }
    long result = await_masked(&selection.readiness, span, 0, 0);
    if (span && span != FOREVER) {
        struct timespec left = time_left(&selection.readiness);
        time = (struct timeval){left.tv_sec, left.tv_nsec / MICROSECOND};
        COPY_OUT(call->arg[4], time);
    }
    return finish_selection(&selection, result);
}

long sys_pselect6(Call *call)
{
    Selection selection;
    long mask[2] = {0};
    if (call->arg[5] && COPY_IN(mask, call->arg[5]))
        return -EFAULT;
    if (!prepare_selection(&selection, call))
        return select_large(call, mask[0], mask[1]);
    return finish_selection(&selection,
                            await_timespec(&selection.readiness, call->arg[4], mask[0], mask[1]));
}

static long block_on_epoll(const Call *call, const long arg[6], PollWait *wait)
{
    Call real = {.number = call->number,
                 .arg = {arg[0], arg[1], arg[2], arg[3]},
                 .thread = call->thread,
                 .kind = CALL_BLOCKS};
    long result = files_call_waiting(&real, wait);
    return is_restart(result) ? -EINTR : result;
}

static long ask_epoll(Readiness *readiness, Nanos span)
{
    const Call *call = readiness->call;
    struct timespec time = to_timespec(span);
    /* Only this M will see the signal, and a look from another would take a signalfd off the list.
     */
    if (expose_is_wanted(call->thread))
        epolls_retreat();
    long timeout = call->number != SYS_epoll_pwait2 ? to_milliseconds(span)
                   : span == FOREVER                ? 0
                                                    : (long)&time;
    /* The call keeps its file even if the descriptor is closed meanwhile. */
    PollWait *wait =
        readiness->count && readiness->interests->wait.g ? &readiness->interests->wait : NULL;
    long fd = wait ? netpoll_begin_try(wait, span) : call->arg[0];
    const long arg[6] = {fd, call->arg[1], call->arg[2], timeout};
    long result = span && !readiness->is_direct
                      ? block_on_epoll(call, arg, wait)
                      : readiness_call(readiness, call->number, arg, span);
    if (wait)
        netpoll_end_try(wait);
    return result;
}

/* For one that is inherited or duplicated. The number may be closed, and then a kind would stick to
 * whatever file gets it next. */
static COLD bool adopt_epoll(Thread *thread, int fd)
{
    File *file = files_get(fd);
    bool is_anonymous = file && files_kind(thread, file) == FILE_COUNTER;
    if (is_anonymous)
        files_set_kind(fd, FILE_EPOLL);
    return is_anonymous;
}

static bool list_epoll(Readiness *readiness)
{
    int fd = (int)readiness->call->arg[0];
    return (LIKELY(files_peek_kind(fd) == FILE_EPOLL) ||
            adopt_epoll(readiness->call->thread, fd)) &&
           readiness_add(readiness, fd, POLLER_READ);
}

static long await_epoll(Call *call, Nanos span, long mask, long mask_size)
{
    Readiness readiness;
    prepare(&readiness, call, ask_epoll, list_epoll);
    readiness.is_exclusive = true;
    readiness.count = 0;
    return await_masked(&readiness, span, mask, mask_size);
}

long sys_epoll_wait(Call *call)
{
    return await_epoll(call, from_milliseconds(call->arg[3]), 0, 0);
}

long sys_epoll_pwait(Call *call)
{
    return await_epoll(call, from_milliseconds(call->arg[3]), call->arg[4], call->arg[5]);
}

long sys_epoll_pwait2(Call *call)
{
    Nanos span;
    long error = read_span(call->arg[3], &span);
    return error ? error : await_epoll(call, span, call->arg[4], call->arg[5]);
}

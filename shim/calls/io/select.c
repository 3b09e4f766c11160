#include "shim/calls/io/select.h"

#include <sys/select.h>

#include "shim/base/user_memory.h"
#include "shim/calls/io/readiness.h"
#include "shim/calls/io/table_size.h"
#include "shim/core/call/real.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/mask.h"
#include "shim/core/signal/state.h"

enum { SELECT_SETS = 3, WRITE_SET = 1, WORD_BITS = 64, SELECT_WORDS = FD_SETSIZE / WORD_BITS };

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

static long ask_about_all(Readiness *readiness, Nanos span)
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

static bool is_ready_or_closed(Readiness *readiness, int set, int fd)
{
    uint64_t alone[SELECT_WORDS] = {0};
    struct timespec no_time = {0};
    long arg[6] = {fd + 1, [4] = (long)&no_time};
    alone[fd / WORD_BITS] = 1UL << fd % WORD_BITS;
    arg[1 + set] = (long)alone;
    return hidden_is(fd) || readiness_call(readiness, readiness->call->number, arg, 0);
}

static COLD long ask_about_each(Selection *selection)
{
    const Call *call = selection->readiness.call;
    long ready = 0;
    if (copy_sets(selection, false))
        return -EFAULT;
    for (int set = 0; set < SELECT_SETS; set++)
        for (int fd = 0; call->arg[1 + set] && fd < (int)selection->size * 8; fd++) {
            uint64_t *word = &selection->sets[set][fd / WORD_BITS], bit = 1UL << fd % WORD_BITS;
            if (*word & bit && fd < (int)call->arg[0] &&
                is_ready_or_closed(&selection->readiness, set, fd))
                ready++;
            else
                *word &= ~bit;
        }
    return ready;
}

/* A closed descriptor fails the call only at its start. Later the kernel counts it as ready. */
static long ask_select(Readiness *readiness, Nanos span)
{
    long result;
    do
        result = ask_about_all(readiness, span);
    while (UNLIKELY(result == -EBADF) && readiness->has_waited &&
           !(result = ask_about_each((Selection *)readiness)) && span);
    return result;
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
    readiness_prepare(&selection->readiness, call, ask_select, list_select);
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
    long result = readiness_await(&selection.readiness, span, 0, 0);
    if (span && span != FOREVER) {
        struct timespec left = to_timespec(deadline_remaining(selection.readiness.deadline));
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
    return finish_selection(
        &selection, readiness_await_timespec(&selection.readiness, call->arg[4], mask[0], mask[1]));
}

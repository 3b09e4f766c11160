#include "shim/calls/io/files_waits.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "shim/core/call/real.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/thread/binding.h"

#define HOLDER_PERIOD (20 * MICROSECOND)
#define HANDOVER_PERIOD MILLISECOND
/* A poll never shows that it is in the kernel, and has no need to keep the file. */
#define HANDOVER_PATIENCE (100 * MILLISECOND)

/* Counts itself and then looks for a closer; files_begin_close does the reverse. */
bool files_hold(File *file)
{
    file->holders++;
    if (LIKELY(!file->closers))
        return true;
    files_release(file);
    return false;
}

void files_release(File *file)
{
    file->holders--;
}

/* With the lock held. */
static void forget(File *file)
{
    files_forget_mode(file, false);
    POKE(file->kind, FILE_UNKNOWN);
    POKE(file->private_era, 0);
    POKE(file->drained_at, 0);
    POKE(file->uses, 0);
}

static COLD void forget_replaced(File *file)
{
    netpoll_forsake(&file->poll);
    forget(file);
}

void files_forget(File *file)
{
    lock_take(&file->poll.lock);
    forget_replaced(file);
    lock_drop(&file->poll.lock);
}

COLD long files_call_afresh(Call *call, File *file)
{
    files_forget(file);
    return real_call(call);
}

bool files_join(File *file, PollWait *wait, bool is_held, uint32_t generation, uint32_t edges)
{
    if (is_held)
        lock_take(&file->poll.lock);
    else if (!files_lock_if_current(file, generation))
        return false;
    bool is_stale = files_may_close_unseen() && netpoll_is_stale(&file->poll);
    if (is_stale)
        forget_replaced(file);
    bool has_joined = !is_stale && !netpoll_join(&file->poll, wait, edges);
    lock_drop(&file->poll.lock);
    return has_joined;
}

/* With the lock held. Its waits, if any, go on with `heir`. */
static COLD void close_duplicate(File *file, File *heir)
{
    netpoll_close(&file->poll, heir ? &heir->poll : NULL);
    forget(file);
    hidden_release_duplicate(file->poll.fd, true);
}

void files_leave(PollWait *wait)
{
    PollDesc *desc = netpoll_leave(wait);
    File *file = (File *)desc;
    if (UNLIKELY(!desc->waits && !netpoll_is_closed(desc) && PEEK(file->kind) == FILE_DUPLICATE))
        close_duplicate(file, NULL);
    lock_drop(&desc->lock);
}

/* A wait for no event only lets a close find the call. A filter may forbid closing a duplicate. */
static PollWait *keep(const Call *call, int argument, PollWait *wait)
{
    File *file =
        thread_bound(call->thread) & BOUND_FILTER ? NULL : files_get((int)call->arg[argument]);
    *wait = (PollWait){0};
    return file && files_join(file, wait, false, file->generation, 0) ? wait : NULL;
}

static void let_go(PollWait *wait)
{
    if (wait) {
        netpoll_end_try(wait);
        files_leave(wait);
    }
}

long files_call_keeping(Call *call)
{
    PollWait wait, *const waits[KEPT_ARGUMENTS] = {keep(call, 0, &wait)};
    long result = real_call_keeping(call, waits);
    /* Such a lock goes with the duplicate. The kernel too takes it back, and says so. */
    if (!result && call->number == SYS_fcntl && (int)call->arg[1] == F_SETLKW && *waits &&
        wait.desc != &files_find((int)call->arg[0])->poll)
        result = -EBADF;
    let_go(*waits);
    return result;
}

long files_call_waiting(Call *call, PollWait *wait)
{
    return wait ? real_call_keeping(call, (PollWait *[KEPT_ARGUMENTS]){wait})
                : files_call_keeping(call);
}

long files_call_keeping_both(Call *call)
{
    int other = call->number == SYS_sendfile || call->number == SYS_tee ? 1 : 2;
    PollWait first, second, *waits[KEPT_ARGUMENTS] = {keep(call, 0, &first)};
    waits[other] = keep(call, other, &second);
    long result = real_call_keeping(call, waits);
    let_go(waits[0]);
    let_go(waits[other]);
    return result;
}

static COLD File *make_duplicate(File *file, bool must_be_beyond)
{
    int fd = hidden_make_duplicate(file->poll.fd, must_be_beyond);
    File *duplicate = fd < 0 ? NULL : files_get(fd);
    if (duplicate)
        files_set_kind(fd, FILE_DUPLICATE);
    else if (fd >= 0)
        hidden_release_duplicate(fd, true);
    return duplicate;
}

/* On sysmon, since a home cannot reach beyond the limit. Clears `*file` if it stays where it is. */
static void move_duplicate(void *file)
{
    File *old = *(File **)file;
    lock_take(&old->poll.lock);
    File *moved =
        PEEK(old->kind) == FILE_DUPLICATE && old->poll.waits ? make_duplicate(old, true) : NULL;
    if (moved)
        close_duplicate(old, moved);
    lock_drop(&old->poll.lock);
    *(File **)file = moved;
}

COLD bool files_make_room(Thread *thread)
{
    if (thread_bound(thread) & (BOUND_FILTER | BOUND_FILES))
        return false;
    if (hidden_leave_limit())
        return true;
    for (unsigned fd = 0; (fd = hidden_next_in_limit(fd)) != ~0U; fd++) {
        File *file = files_find((int)fd);
        if (file && PEEK(file->kind) == FILE_DUPLICATE) {
            sysmon_run(move_duplicate, &file);
            return file;
        }
    }
    return false;
}

static void drop_if_regular(void *arg)
{
    File *file = arg;
    struct stat status = {0};
    lock_take(&file->poll.lock);
    if (PEEK(file->kind) == FILE_DUPLICATE && !SYS(fstat, file->poll.fd, &status) &&
        S_ISREG(status.st_mode))
        close_duplicate(file, NULL);
    lock_drop(&file->poll.lock);
}

void files_prepare_for_lock(Thread *thread)
{
    if (LIKELY(!hidden_has_duplicates()) || is_sealed() || thread_bound(thread) & BOUND_FILES)
        return;
    for (unsigned fd = 0; (fd = hidden_next(fd, INT32_MAX)) != ~0U; fd++) {
        File *file = files_find((int)fd);
        if (file && PEEK(file->kind) == FILE_DUPLICATE)
            run_unfiltered(drop_if_regular, file);
    }
}

typedef struct Closing {
    File *file;
    Nanos deadline; /* Once the waits have been told to block in the kernel. */
    bool is_ready;
} Closing;

/* With no number free for a duplicate, only a call that is blocked in the kernel keeps the file. So
 * this sends the waits there, and says whether some have yet to go. */
static COLD bool is_sending_to_kernel(Closing *closing)
{
    PollDesc *desc = &closing->file->poll;
    if (!closing->deadline) {
        closing->deadline = clock_now() + HANDOVER_PATIENCE;
        netpoll_forsake(desc);
        return true;
    }
    PollWait *wait = desc->waits;
    while (wait->trying && wait->next != desc->waits)
        wait = wait->next;
    return !wait->trying && clock_now() < closing->deadline;
}

static void prepare_to_close(void *arg)
{
    Closing *closing = arg;
    File *file = closing->file;
    lock_take(&file->poll.lock);
    File *duplicate =
        file->poll.waits && !closing->deadline && !is_sealed() ? make_duplicate(file, false) : NULL;
    closing->is_ready = !file->poll.waits || duplicate || !is_sending_to_kernel(closing);
    if (LIKELY(closing->is_ready)) {
        netpoll_close(&file->poll, duplicate ? &duplicate->poll : NULL);
        if (UNLIKELY(PEEK(file->kind) == FILE_DUPLICATE))
            hidden_release_duplicate(file->poll.fd, false);
        forget(file);
    }
    lock_drop(&file->poll.lock);
}

uint8_t files_begin_close(File *file)
{
    lock_take(&file->poll.lock);
    uint8_t reuses = file->reuses;
    file->closers++;
    bool is_idle = !file->holders && !file->poll.waits && !PEEK(file->poll.watched) &&
                   PEEK(file->kind) != FILE_DUPLICATE;
    if (is_idle) {
        POKE(file->poll.was_unusual, false);
        forget(file);
    }
    lock_drop(&file->poll.lock);
    if (is_idle)
        return reuses;
    while (UNLIKELY(file->holders))
        g_park(clock_now() + HOLDER_PERIOD);
    Closing closing = {.file = file};
    for (run_unfiltered(prepare_to_close, &closing); UNLIKELY(!closing.is_ready);
         run_unfiltered(prepare_to_close, &closing))
        g_park(clock_now() + HANDOVER_PERIOD);
    return reuses;
}

/* The number may have been reused unseen. Its new owner loses only what it can learn again. */
void files_end_close(File *file, uint8_t reuses)
{
    lock_take(&file->poll.lock);
    if (file->reuses == reuses && file->closers) {
        file->closers--;
        files_forget_mode(file, PEEK(file->seems_nonblocking));
    }
    lock_drop(&file->poll.lock);
}

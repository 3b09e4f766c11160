#include "shim/calls/io/files_waits.h"

#include "shim/core/hidden/hidden.h"
#include "shim/core/thread/binding.h"

#define HOLDER_PERIOD (20 * MICROSECOND)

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

bool files_join(File *file, PollWait *wait, bool is_held, uint32_t generation, uint32_t edges)
{
    if (is_held)
        lock_take(&file->poll.lock);
    else if (!files_lock_if_current(file, generation))
        return false;
    long error = netpoll_join(&file->poll, wait, edges);
    lock_drop(&file->poll.lock);
    return !error;
}

/* With the lock held. */
static void forget(File *file)
{
    files_forget_mode(file, false);
    POKE(file->kind, FILE_UNKNOWN);
    POKE(file->private_era, 0);
    POKE(file->drained_at, 0);
}

void files_leave(PollWait *wait)
{
    PollDesc *desc = netpoll_leave(wait);
    File *file = (File *)desc;
    if (UNLIKELY(!desc->waits && !netpoll_is_closed(desc) && PEEK(file->kind) == FILE_DUPLICATE)) {
        netpoll_close(desc, NULL);
        forget(file);
        hidden_release_duplicate(desc->fd, true);
    }
    lock_drop(&desc->lock);
}

static COLD File *make_duplicate(File *file)
{
    int fd = hidden_make_duplicate(file->poll.fd);
    File *duplicate = fd < 0 ? NULL : files_get(fd);
    if (duplicate)
        files_set_kind(fd, FILE_DUPLICATE, 0);
    else if (fd >= 0)
        hidden_release_duplicate(fd, true);
    return duplicate;
}

static void prepare_to_close(void *arg)
{
    File *file = arg;
    lock_take(&file->poll.lock);
    File *duplicate = file->poll.waits ? make_duplicate(file) : NULL;
    netpoll_close(&file->poll, duplicate ? &duplicate->poll : NULL);
    if (UNLIKELY(PEEK(file->kind) == FILE_DUPLICATE))
        hidden_release_duplicate(file->poll.fd, false);
    forget(file);
    lock_drop(&file->poll.lock);
}

uint8_t files_begin_close(File *file)
{
    lock_take(&file->poll.lock);
    uint8_t reuses = file->reuses;
    file->closers++;
    lock_drop(&file->poll.lock);
    while (UNLIKELY(file->holders))
        g_park(clock_now() + HOLDER_PERIOD);
    run_unfiltered(prepare_to_close, file);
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

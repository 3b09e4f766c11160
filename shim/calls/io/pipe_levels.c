#include "shim/calls/io/pipe_levels.h"

#include <limits.h>
#include <sys/stat.h>

#include "shim/calls/io/files_waits.h"
#include "shim/core/call/real.h"

/* Transfers after which a pipe is worth the call that identifies it. */
enum { BUSY_USES = 32, LEVELS = 1024 };
/* A pipe has 16 pages, of which the first may be nearly read. Others may be writing too. */
enum { SAFE_PAGES = 13 };

static const uint32_t IDENTIFIED = 1U << 31;

typedef struct Level {
    OWN_LINE _Atomic uint32_t pipe;
    _Atomic int32_t bytes; /* Negative while a write that has been read has yet to count. */
    _Atomic uint32_t readers;
} Level;

static PER_RUN Level *_Atomic levels;

/* Both ends have one inode. The newest pipe gets a Level that two would share. */
static COLD void identify(Thread *thread, File *file)
{
    struct stat status = {0};
    if (!levels)
        atomic_compare_exchange_strong(&levels, &(Level *){NULL},
                                       run_pages_map(LEVELS * sizeof(Level)));
    if (!levels || TRY(thread, fstat, file->poll.fd, (long)&status))
        return;
    uint32_t pipe = (uint32_t)status.st_ino | IDENTIFIED;
    if (atomic_exchange(&levels[pipe % LEVELS].pipe, pipe) != pipe)
        levels[pipe % LEVELS].bytes = 0;
    POKE(file->uses, pipe);
}

static Level *level_of(Thread *thread, File *file)
{
    uint32_t uses = PEEK(file->uses);
    if (uses < BUSY_USES)
        POKE(file->uses, uses + 1);
    else if (UNLIKELY(uses == BUSY_USES))
        identify(thread, file);
    else if (PEEK(levels[uses % LEVELS].pipe) == uses)
        return &levels[uses % LEVELS];
    return NULL;
}

FLATTEN long pipe_read(Call *call, File *file, long (*wait)(Call *, File *))
{
    Level *level = level_of(call->thread, file);
    if (!level)
        return wait(call, file);
    bool has_data = !level->readers++ && PEEK(level->bytes) > 0;
    long result = has_data ? files_call_keeping(call) : wait(call, file);
    /* A short read has emptied the pipe, which mends whatever went uncounted. */
    if (result > 0 &&
        (result < call->arg[2] || atomic_fetch_sub(&level->bytes, (int32_t)result) < -PIPE_BUF))
        POKE(level->bytes, 0);
    level->readers--;
    return result;
}

FLATTEN long pipe_write(Call *call, File *file, long (*wait)(Call *, File *))
{
    Level *level = level_of(call->thread, file);
    if (!level)
        return wait(call, file);
    long size = call->arg[2], bytes = PEEK(level->bytes);
    /* A small write goes whole into one page, so each page may waste nearly that much. */
    bool has_room = size <= PIPE_BUF && bytes < SAFE_PAGES * (PIPE_BUF - size);
    long result = has_room ? files_call_keeping(call) : wait(call, file);
    if (result > 0 && bytes < INT32_MAX - result)
        level->bytes += (int32_t)result;
    return result;
}

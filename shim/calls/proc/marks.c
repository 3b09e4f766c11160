/* Nothing reports a close here. A mark names its inode, and goes when the descriptor is found to
 * have another. */
#include "shim/calls/proc/marks.h"

#include <sys/stat.h>

#include "shim/base/pool.h"
#include "shim/calls/proc/inquiry.h"
#include "shim/core/thread/binding.h"

typedef struct Identity {
    uint64_t device, inode;
} Identity;

struct Mark {
    Mark *_Atomic next;
    int fd, table;
    Identity identity;
    Place place;
    char text[MARK_TEXT_ROOM];
};

PER_RUN Mark *_Atomic mark_chains[MARK_CHAINS];

static PER_RUN struct {
    Lock lock;
    Pool pool;
} marks;

static int own_table(void)
{
    Thread *thread = thread_current();
    return thread_bound(thread) & BOUND_FILES ? thread->id : 0;
}

/* Returns with the lock held. */
static Mark *_Atomic *lock_link(int fd)
{
    Mark *_Atomic *link = &mark_chains[(unsigned)fd % MARK_CHAINS];
    int table = own_table();
    lock_take(&marks.lock);
    while (*link && ((*link)->fd != fd || (*link)->table != table))
        link = &(*link)->next;
    return link;
}

static Identity identity_of(int fd)
{
    struct stat status = {0};
    INQUIRE(fstat, fd, (long)&status);
    return (Identity){status.st_dev, status.st_ino};
}

static bool is_open_on(int fd, Identity identity)
{
    Identity found = identity_of(fd);
    return found.device == identity.device && found.inode == identity.inode;
}

static void take_mark(void *mark)
{
    *(Mark **)mark = pool_take(&marks.pool, sizeof(Mark));
}

/* Unless `expected` is NULL, only a mark with that inode is replaced. */
static void replace(int fd, Mark *mark, const Identity *expected)
{
    Mark *_Atomic *link = lock_link(fd), *old = *link;
    if (old && expected && old->identity.inode != expected->inode)
        old = NULL;
    if (old)
        *link = old->next;
    if (mark) {
        mark->next = *link;
        *link = mark;
    }
    lock_drop(&marks.lock);
    if (old)
        pool_give(&marks.pool, old);
}

void mark_set(int fd, Place place)
{
    Mark *mark = NULL;
    if (place.kind)
        run_unfiltered(take_mark, &mark);
    if (mark) {
        mark->fd = fd;
        mark->table = own_table();
        mark->identity = identity_of(fd);
        mark->place = place;
    }
    if (mark || mark_is_possible(fd))
        replace(fd, mark, NULL);
}

Place mark_find(int fd)
{
    if (!mark_is_possible(fd) || !inquiry_is_possible())
        return (Place){0};
    const Mark *mark = *lock_link(fd);
    Place place = mark ? mark->place : (Place){0};
    Identity identity = mark ? mark->identity : (Identity){0};
    lock_drop(&marks.lock);
    if (!place.kind || is_open_on(fd, identity))
        return place;
    replace(fd, NULL, &identity);
    return (Place){0};
}

void mark_copy(int fd, int copy)
{
    Place place = mark_find(fd);
    if (place.kind && is_open_on(copy, identity_of(fd)))
        mark_set(copy, place);
}

void mark_save_text(int fd, const Text *text)
{
    Mark *mark = *lock_link(fd);
    if (mark) {
        Text kept = TEXT_IN(mark->text);
        text_add(&kept, text->chars);
    }
    lock_drop(&marks.lock);
}

void mark_load_text(int fd, Text *text)
{
    const Mark *mark = *lock_link(fd);
    if (mark)
        text_add(text, mark->text);
    lock_drop(&marks.lock);
}

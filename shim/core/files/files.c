#include "shim/core/files/files.h"

#include <sys/select.h>

#include "shim/core/hidden/hidden.h"
#include "shim/core/thread/binding.h"

enum { CHUNK_FILES = 1024, CHUNKS = 16384 };

static PER_RUN struct {
    OWN_LINE File *_Atomic *chunks;
    _Atomic uint32_t era;
    _Atomic unsigned chunk_end;
    _Atomic bool may_close_unseen;
    OWN_LINE Lock lock;
    File *first_chunk; /* Mapped ahead, so that calls can still park when memory has run out. */
} files;

bool files_init(void)
{
    files.era = 1;
    files.chunks = run_pages_map(CHUNKS * sizeof *files.chunks);
    files.first_chunk = run_pages_map(CHUNK_FILES * sizeof(File));
    return files.chunks && files.first_chunk;
}

static ON_CALL_PATH bool is_out_of_reach(int fd)
{
    Thread *thread = thread_of(m_running(m_current()));
    return (unsigned)fd >= CHUNKS * CHUNK_FILES || (thread && thread_bound(thread) & BOUND_FILES);
}

File *files_find(int fd)
{
    File *chunk = UNLIKELY(is_out_of_reach(fd)) ? NULL : files.chunks[fd / CHUNK_FILES];
    return chunk ? &chunk[fd % CHUNK_FILES] : NULL;
}

static COLD File *make_room(int fd)
{
    unsigned index = (unsigned)fd / CHUNK_FILES;
    if (is_out_of_reach(fd))
        return NULL;
    lock_take(&files.lock);
    File *chunk = files.chunks[index] ? NULL
                  : index             ? run_pages_map(CHUNK_FILES * sizeof(File))
                                      : files.first_chunk;
    for (unsigned i = 0; chunk && i < CHUNK_FILES; i++)
        chunk[i].poll.fd = (int)(index * CHUNK_FILES + i);
    if (chunk)
        files.chunks[index] = chunk;
    if (index >= files.chunk_end)
        files.chunk_end = index + 1;
    lock_drop(&files.lock);
    return files_find(fd);
}

File *files_get(int fd)
{
    File *file = files_find(fd);
    return LIKELY(file) ? file : make_room(fd);
}

File *files_next_known(unsigned fd)
{
    for (; fd / CHUNK_FILES < files.chunk_end; fd++) {
        File *file = files_find((int)fd);
        if (file && (PEEK(file->kind) || PEEK(file->poll.watched)))
            return file;
    }
    return NULL;
}

bool files_lock_if_current(File *file, uint32_t generation)
{
    lock_take(&file->poll.lock);
    if (LIKELY(PEEK(file->generation) == generation && !file->closers))
        return true;
    lock_drop(&file->poll.lock);
    return false;
}

void files_forget_mode(File *file, bool seems_nonblocking)
{
    POKE(file->knows, 0);
    POKE(file->seems_nonblocking, seems_nonblocking);
    atomic_store_explicit(&file->generation, PEEK(file->generation) + 1,
                          memory_order_release); /* Pairs with callers of files_join. */
}

static File *lock_file(int fd)
{
    File *file = files_get(fd);
    if (file)
        lock_take(&file->poll.lock);
    return file;
}

FileKind files_peek_kind(int fd)
{
    File *file = files_find(fd);
    return file ? PEEK(file->kind) : FILE_UNKNOWN;
}

void files_set_kind(int fd, FileKind kind)
{
    File *file = lock_file(fd);
    if (!file)
        return;
    files_forget_mode(file, false);
    POKE(file->kind, kind);
    lock_drop(&file->poll.lock);
}

uint32_t files_era(void)
{
    return files.era;
}

void files_note_new(int fd, FileKind kind, bool is_nonblocking, uint32_t era)
{
    File *file = lock_file(fd);
    if (!file)
        return;
    files_forget_mode(file, is_nonblocking);
    POKE(file->kind, kind);
    /* The kernel has reused the number, so a close that has yet to return is done with it. */
    file->reuses++;
    file->closers = 0;
    POKE(file->private_era, era);
    POKE(file->drained_at, 0);
    POKE(file->uses, 0);
    if (!is_nonblocking)
        POKE(file->knows, KNOWS_BLOCKING);
    lock_drop(&file->poll.lock);
}

/* It makes no room in the table, which a filter might forbid. */
void files_note_opened(int fd)
{
    if (files_find(fd))
        files_note_new(fd, FILE_OPENED, false, 0);
}

static void move_hidden(void *fd)
{
    hidden_move_on(*(int *)fd);
}

void files_make_way(long fd)
{
    if (hidden_are_near(fd))
        run_unfiltered(move_hidden, &(int){(int)fd});
}

void files_make_way_for_good(void)
{
    enum { USUAL_MOST = 16384 };
    for (int fd = FD_SETSIZE; fd < USUAL_MOST; fd *= 2)
        files_make_way(fd);
    hidden_stay();
}

void files_note_change(int fd, bool seems_nonblocking)
{
    File *file = lock_file(fd);
    if (!file)
        return;
    files_forget_mode(file, seems_nonblocking);
    lock_drop(&file->poll.lock);
}

void files_note_duplicate(int fd)
{
    File *file = files_find(fd);
    if (file)
        file->private_era = 0;
}

void files_note_sharing(void)
{
    files.era++;
}

void files_note_unseen_closes(void)
{
    files.may_close_unseen = true;
}

bool files_may_close_unseen(void)
{
    return UNLIKELY(PEEK(files.may_close_unseen));
}

bool files_is_private(File *file)
{
    return PEEK(file->private_era) == PEEK(files.era);
}

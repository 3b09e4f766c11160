#include "shim/io/files.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "runtime/park.h"
#include "shim/io/hidden.h"

#define HOLDER_PERIOD (20 * MICROSECOND)

enum { CHUNK_FILES = 1024, CHUNKS = 16384, MEMORY_DEVICES = 1 };

static PER_RUN struct {
    OWN_LINE File *_Atomic *chunks;
    _Atomic uint32_t era;
    _Atomic bool may_have_low_water;
    _Atomic unsigned chunk_end;
    OWN_LINE Lock lock;
} files;

bool files_init(void)
{
    files.era = 1;
    files.chunks = pages_map(CHUNKS * sizeof *files.chunks);
    return files.chunks;
}

static bool is_out_of_reach(int fd)
{
    Thread *thread = (Thread *)m_running(m_current());
    return (unsigned)fd >= CHUNKS * CHUNK_FILES || (thread && PEEK(thread->bound) & BOUND_FILES);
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
    File *chunk = files.chunks[index] ? NULL : pages_map(CHUNK_FILES * sizeof(File));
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

/* Returns with the lock held if nothing has happened to the File since `generation`. */
static bool lock_if_current(File *file, uint32_t generation)
{
    lock_take(&file->poll.lock);
    if (LIKELY(PEEK(file->generation) == generation && !file->closers))
        return true;
    lock_drop(&file->poll.lock);
    return false;
}

int files_socket_option(Thread *thread, int fd, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    TRY(thread, getsockopt, fd, SOL_SOCKET, name, (long)&value, (long)&size);
    return value;
}

static FileKind classify_socket(Thread *thread, int fd)
{
    if (files_socket_option(thread, fd, SO_TYPE) != SOCK_STREAM)
        return FILE_DATAGRAM;
    if (files_socket_option(thread, fd, SO_RCVLOWAT) > 1)
        files_note_low_water();
    char layer[16];
    socklen_t size = sizeof layer;
    bool is_bare_tcp =
        files_socket_option(thread, fd, SO_PROTOCOL) == IPPROTO_TCP &&
        !TRY(thread, getsockopt, fd, IPPROTO_TCP, TCP_ULP, (long)layer, (long)&size) && !size;
    return is_bare_tcp ? FILE_TCP : FILE_STREAM;
}

static FileKind classify(Thread *thread, int fd)
{
    struct stat status = {0};
    Call query = {.number = SYS_fstat, .arg = {fd, (long)&status}, .thread = thread};
    if (real_call_as(&query, CALL_MAY_BLOCK))
        return FILE_UNKNOWN;
    switch (status.st_mode & S_IFMT) {
    case S_IFSOCK:
        return classify_socket(thread, fd);
    case S_IFIFO:
        return FILE_PIPE;
    case S_IFCHR:
        return (status.st_rdev >> 8 & 0xfff) == MEMORY_DEVICES ? FILE_PLAIN : FILE_TERMINAL;
    case 0:
        return FILE_COUNTER;
    default:
        return FILE_PLAIN;
    }
}

static COLD FileKind learn_kind(Thread *thread, File *file)
{
    uint32_t generation = file->generation;
    FileKind kind = classify(thread, file->poll.fd);
    if (!kind || !lock_if_current(file, generation))
        return FILE_PLAIN;
    if (!PEEK(file->kind))
        POKE(file->kind, kind);
    lock_drop(&file->poll.lock);
    return kind;
}

FileKind files_kind(Thread *thread, File *file)
{
    FileKind kind = PEEK(file->kind);
    return LIKELY(kind) ? kind : learn_kind(thread, file);
}

FileKind files_peek_kind(int fd)
{
    File *file = files_find(fd);
    return file ? PEEK(file->kind) : FILE_UNKNOWN;
}

/* With the lock held. */
static void forget_mode(File *file, bool seems_nonblocking)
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

void files_set_kind(int fd, FileKind kind, int tid)
{
    File *file = lock_file(fd);
    if (!file)
        return;
    forget_mode(file, false);
    file->tid = tid;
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
    forget_mode(file, is_nonblocking);
    POKE(file->kind, kind);
    POKE(file->private_era, era);
    POKE(file->drained_at, 0);
    if (!is_nonblocking)
        POKE(file->knows, KNOWS_BLOCKING);
    lock_drop(&file->poll.lock);
}

void files_note_change(int fd, bool seems_nonblocking)
{
    File *file = lock_file(fd);
    if (!file)
        return;
    forget_mode(file, seems_nonblocking);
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

void files_note_low_water(void)
{
    files.may_have_low_water = true;
}

bool files_has_low_water(Thread *thread, int fd)
{
    return UNLIKELY(PEEK(files.may_have_low_water)) &&
           files_socket_option(thread, fd, SO_RCVLOWAT) > 1;
}

static Nanos read_timeout(Thread *thread, File *file, bool is_write)
{
    struct timeval span = {0};
    socklen_t size = sizeof span;
    if (PEEK(file->kind) <= FILE_DATAGRAM)
        TRY(thread, getsockopt, file->poll.fd, SOL_SOCKET, is_write ? SO_SNDTIMEO : SO_RCVTIMEO,
            (long)&span, (long)&size);
    if ((!span.tv_sec && !span.tv_usec) || span.tv_sec >= FOREVER / SECOND)
        return FOREVER;
    return span.tv_sec * SECOND + span.tv_usec * MICROSECOND;
}

static __attribute__((noinline)) Nanos learn_patience(Thread *thread, File *file, bool is_write,
                                                      unsigned knows)
{
    uint32_t generation = file->generation;
    long flags =
        knows & PEEK(file->knows) & KNOWS_BLOCKING ? 0 : TRY(thread, fcntl, file->poll.fd, F_GETFL);
    bool is_nonblocking = flags >= 0 && flags & O_NONBLOCK;
    Nanos patience = is_nonblocking ? 0 : read_timeout(thread, file, is_write);
    if (!lock_if_current(file, generation))
        return patience;
    POKE(file->seems_nonblocking, is_nonblocking);
    if (!is_nonblocking && PEEK(file->kind) < FILE_PLAIN) {
        POKE(file->timeouts[is_write], patience);
        file->knows |= KNOWS_BLOCKING | KNOWS_READ_TIMEOUT << is_write;
    }
    lock_drop(&file->poll.lock);
    return patience;
}

Nanos files_patience(Thread *thread, File *file, unsigned direction)
{
    bool is_write = direction == POLLER_WRITE;
    unsigned knows = PEEK(file->private_era) == PEEK(files.era) ? file->knows : 0;
    return LIKELY(knows & KNOWS_READ_TIMEOUT << is_write)
               ? PEEK(file->timeouts[is_write])
               : learn_patience(thread, file, is_write, knows);
}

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
    else if (!lock_if_current(file, generation))
        return false;
    long error = netpoll_join(&file->poll, wait, edges);
    lock_drop(&file->poll.lock);
    return !error;
}

/* With the lock held. */
static void forget(File *file)
{
    forget_mode(file, false);
    POKE(file->kind, FILE_UNKNOWN);
    POKE(file->private_era, 0);
    POKE(file->drained_at, 0);
}

void files_leave(PollWait *wait)
{
    PollDesc *desc = netpoll_leave(wait);
    File *file = (File *)desc;
    if (UNLIKELY(!desc->waits && !netpoll_is_orphanage(desc) && PEEK(file->kind) == FILE_HEIR)) {
        netpoll_close(desc, NULL);
        forget(file);
        hidden_release_heir(desc->fd, true);
    }
    lock_drop(&desc->lock);
}

static COLD File *make_heir(File *file)
{
    int fd = hidden_make_heir(file->poll.fd);
    File *heir = fd < 0 ? NULL : files_get(fd);
    if (heir)
        files_set_kind(fd, FILE_HEIR, 0);
    else if (fd >= 0)
        hidden_release_heir(fd, true);
    return heir;
}

static void prepare_to_close(void *arg)
{
    File *file = arg;
    lock_take(&file->poll.lock);
    File *heir = file->poll.waits ? make_heir(file) : NULL;
    netpoll_close(&file->poll, heir ? &heir->poll : NULL);
    if (UNLIKELY(PEEK(file->kind) == FILE_HEIR))
        hidden_release_heir(file->poll.fd, false);
    forget(file);
    lock_drop(&file->poll.lock);
}

void files_begin_close(File *file)
{
    file->closers++;
    while (UNLIKELY(file->holders))
        g_park(clock_now() + HOLDER_PERIOD);
    run_unfiltered(prepare_to_close, file);
}

/* The number may have been reused already. Its new owner has only lost what it could learn again.
 */
void files_end_close(File *file)
{
    lock_take(&file->poll.lock);
    file->closers--;
    forget_mode(file, PEEK(file->seems_nonblocking));
    lock_drop(&file->poll.lock);
}

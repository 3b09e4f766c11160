#include "shim/calls/io/files_mode.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "shim/core/call/real.h"

enum { FILTER_WORDS = 64, WORD_BITS = 64 };

static PER_RUN _Atomic bool may_have_low_water;

/* A filter, by inode so that it holds for every descriptor, of sockets that have had one. */
static PER_RUN struct {
    _Atomic bool is_used;
    _Atomic uint64_t words[FILTER_WORDS];
} negative_timeouts;

int files_socket_option(Thread *thread, int fd, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    TRY(thread, getsockopt, fd, SOL_SOCKET, name, (long)&value, (long)&size);
    return value;
}

void files_note_low_water(void)
{
    may_have_low_water = true;
}

bool files_has_low_water(Thread *thread, int fd)
{
    return UNLIKELY(PEEK(may_have_low_water)) && files_socket_option(thread, fd, SO_RCVLOWAT) > 1;
}

static unsigned filter_index(Thread *thread, int fd)
{
    struct stat status = {0};
    TRY(thread, fstat, fd, (long)&status);
    return status.st_ino % ((size_t)FILTER_WORDS * WORD_BITS);
}

void files_note_negative_timeout(Thread *thread, int fd)
{
    unsigned index = filter_index(thread, fd);
    negative_timeouts.words[index / WORD_BITS] |= 1UL << index % WORD_BITS;
    negative_timeouts.is_used = true;
}

static bool may_have_negative_timeout(Thread *thread, int fd)
{
    if (LIKELY(!negative_timeouts.is_used))
        return false;
    unsigned index = filter_index(thread, fd);
    return negative_timeouts.words[index / WORD_BITS] >> index % WORD_BITS & 1;
}

static unsigned timeout_bit(bool is_write)
{
    return is_write ? KNOWS_WRITE_TIMEOUT : KNOWS_READ_TIMEOUT;
}

static Nanos read_timeout(Thread *thread, File *file, bool is_write)
{
    struct timeval span = {0};
    socklen_t size = sizeof span;
    FileKind kind = PEEK(file->kind);
    if (!kind_is_socket(kind))
        return FOREVER;
    TRY(thread, getsockopt, file->poll.fd, SOL_SOCKET, is_write ? SO_SNDTIMEO : SO_RCVTIMEO,
        (long)&span, (long)&size);
    if (!span.tv_sec && !span.tv_usec)
        return may_have_negative_timeout(thread, file->poll.fd) ? PATIENCE_UNKNOWN : FOREVER;
    if (span.tv_sec >= FOREVER / SECOND)
        return FOREVER;
    /* TCP's is for the whole call. Others, Unix sockets among them, may start it anew at each
     * stall. */
    if (is_write && kind != FILE_TCP)
        return PATIENCE_UNKNOWN;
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
    if (!files_lock_if_current(file, generation))
        return patience;
    POKE(file->seems_nonblocking, is_nonblocking);
    if (!is_nonblocking && kind_can_be_tried(PEEK(file->kind))) {
        POKE(file->timeouts[is_write], patience);
        file->knows |= KNOWS_BLOCKING | timeout_bit(is_write);
    }
    lock_drop(&file->poll.lock);
    return patience;
}

Nanos files_patience(Thread *thread, File *file, unsigned direction)
{
    bool is_write = direction == POLLER_WRITE;
    unsigned knows = files_is_private(file) ? file->knows : 0;
    return LIKELY(knows & timeout_bit(is_write)) ? PEEK(file->timeouts[is_write])
                                                 : learn_patience(thread, file, is_write, knows);
}

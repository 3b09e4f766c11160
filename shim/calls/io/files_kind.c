#include "shim/calls/io/files_kind.h"

#include <linux/magic.h>
#include <linux/perf_event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "shim/calls/io/files_mode.h"
#include "shim/calls/io/files_waits.h"
#include "shim/core/call/real.h"

enum { MEMORY_DEVICES = 1 };

static bool is_perf_event(int anonymous)
{
    uint64_t id;
    return !SYS(ioctl, anonymous, PERF_EVENT_IOC_ID, &id);
}

bool files_reports_once(int fd)
{
    struct statfs system = {0};
    struct stat status = {0};
    SYS(fstatfs, fd, &system);
    if (system.f_type == ANON_INODE_FS_MAGIC)
        return is_perf_event(fd);
    return system.f_type == PROC_SUPER_MAGIC && !SYS(fstat, fd, &status) && S_ISREG(status.st_mode);
}

static FileKind classify_socket(Thread *thread, int fd)
{
    if (files_socket_option(thread, fd, SO_TYPE) != SOCK_STREAM)
        return FILE_DATAGRAM;
    if (files_socket_option(thread, fd, SO_RCVLOWAT) > 1)
        files_note_low_water();
    if (files_socket_option(thread, fd, SO_PROTOCOL) != IPPROTO_TCP)
        return FILE_STREAM;
    int defers_connect = 0;
    socklen_t size = sizeof defers_connect;
    TRY(thread, getsockopt, fd, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, (long)&defers_connect,
        (long)&size);
    if (defers_connect)
        return FILE_WAITING;
    char layer[16];
    size = sizeof layer;
    bool is_bare =
        !TRY(thread, getsockopt, fd, IPPROTO_TCP, TCP_ULP, (long)layer, (long)&size) && !size;
    return is_bare ? FILE_TCP : FILE_STREAM;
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
        return is_perf_event(fd) ? FILE_PLAIN : FILE_COUNTER;
    default:
        return FILE_PLAIN;
    }
}

static bool is_known(FileKind kind)
{
    return kind && kind != FILE_OPENED;
}

static COLD FileKind learn_kind(Thread *thread, File *file)
{
    files_make_way(file->poll.fd); /* It may have come by a way that weft does not follow. */
    uint32_t generation = file->generation;
    FileKind kind = classify(thread, file->poll.fd);
    if (!kind || !files_lock_if_current(file, generation))
        return FILE_PLAIN;
    if (!is_known(PEEK(file->kind)))
        POKE(file->kind, kind);
    lock_drop(&file->poll.lock);
    return kind;
}

/* A try on these would succeed on a regular file too, but might read it short. */
static COLD bool is_replaced(Thread *thread, File *file, FileKind kind)
{
    if ((kind != FILE_PIPE && kind != FILE_COUNTER) || PEEK(file->seems_nonblocking) ||
        classify(thread, file->poll.fd) == kind)
        return false;
    files_forget(file);
    return true;
}

FileKind files_kind(Thread *thread, File *file)
{
    FileKind kind = PEEK(file->kind);
    return LIKELY(is_known(kind)) && !(files_may_close_unseen() && is_replaced(thread, file, kind))
               ? kind
               : learn_kind(thread, file);
}

#include "shim/calls/io/files_kind.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "shim/calls/io/files_mode.h"
#include "shim/core/call/real.h"

enum { MEMORY_DEVICES = 1 };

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
    if (!kind || !files_lock_if_current(file, generation))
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

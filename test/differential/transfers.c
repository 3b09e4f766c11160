/*
 * Moves that read, write and accept. Waiters on one channel would race for what a third brings, so
 * beside a waiter only calls that are ready are made. Every write is atomic, since the progress of
 * a partial one would race with the reader.
 */
#include "differential.h"

#include <sys/time.h>
#include <sys/uio.h>
#include <sys/un.h>

enum { UNIT = sizeof(uint64_t), CONGESTION_WINDOW = 10 };

static bool is_socket(int slot)
{
    return slots[slot].kind >= STREAM;
}

/* Returns false unless the call is sure to end in time, or may stay blocked. */
static bool prepare(int slot, short event, int patience)
{
    int fd = FIRST_FD + slot;
    bool is_ready = poll(&(struct pollfd){fd, event, 0}, 1, 0) == 1;
    bool can_time_out = is_socket(slot) && (patience == BRIEF || slots[slot].kind != LISTENER);
    if (!is_ready &&
        (channel_is_awaited(slots[slot].channel) || (self->claims.is_brief && !can_time_out)))
        return false;
    if (is_socket(slot)) {
        struct timeval limit = {0};
        if (patience > 0)
            limit = (struct timeval){patience / 1000, patience % 1000 * 1000};
        /* A waiter that restarted would take this time-out for its own. */
        if (!channel_is_used(slots[slot].channel))
            MUST(setsockopt(fd, SOL_SOCKET, event == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO, &limit,
                            sizeof limit));
    }
    self->claims.used = 1U << slot;
    self->claims.used_channels = slots[slot].channel;
    return true;
}

static bool take(int slot, int patience)
{
    static __thread uint64_t data[PIPE_BUF / UNIT];
    int fd = FIRST_FD + slot, flags = patience == AT_ONCE ? MSG_DONTWAIT : ONE_IN(6) ? MSG_PEEK : 0;
    /* A longer read from a Unix stream could catch what the writer that it wakes sends. */
    struct iovec part = {data, slots[slot].kind == STREAM || ONE_IN(2) ? UNIT : sizeof data};
    /* Nor may it leave that writer a little room, which it finds whenever anything wakes it. */
    if (slots[slot].kind == STREAM && channel_is_used(slots[slot].channel) && bytes_queued(fd))
        part.iov_len = bytes_queued(fd);
    if (!prepare(slot, POLLIN, patience))
        return false;
    note("read %d size=%zu flags=%#x patience=%d", fd, part.iov_len, flags, patience);
    long size = is_socket(slot) && flags ? recv(fd, data, part.iov_len, flags)
                : ONE_IN(2)              ? readv(fd, &part, 1)
                                         : read(fd, data, part.iov_len);
    if (note_result(size) >= UNIT)
        note("data %lu to %lu", data[0], data[size / UNIT - 1]);
    return true;
}

static bool give(int slot, int patience)
{
    static uint64_t serial, segments;
    static __thread uint64_t data[PIPE_BUF / UNIT];
    Kind kind = slots[slot].kind;
    int fd = FIRST_FD + slot, flags = patience == AT_ONCE ? MSG_DONTWAIT : 0;
    struct iovec part = {data, kind == PIPE && ONE_IN(3) ? sizeof data : UNIT};
    /* More segments could be held back until a delayed acknowledgement comes. */
    if ((kind == TCP && segments == CONGESTION_WINDOW - 1) || !prepare(slot, POLLOUT, patience))
        return false;
    segments += kind == TCP;
    data[0] = ++serial;
    flags |= ONE_IN(4) ? MSG_NOSIGNAL : 0;
    note("write %d size=%zu flags=%#x patience=%d data=%lu", fd, part.iov_len, flags, patience,
         serial);
    note_result(is_socket(slot) && flags ? send(fd, data, part.iov_len, flags)
                : ONE_IN(2)              ? writev(fd, &part, 1)
                                         : write(fd, data, part.iov_len));
    return true;
}

static bool admit(int slot, int patience)
{
    if (!prepare(slot, POLLIN, patience))
        return false;
    note("accept %d patience=%d", FIRST_FD + slot, patience);
    int fd = accept(FIRST_FD + slot, NULL, NULL);
    if (note_result(fd < 0 ? -1 : 0) == 0)
        MUST(close(fd));
    return true;
}

static bool call(int slot)
{
    struct sockaddr_un address;
    socklen_t size = sizeof address;
    int fd = MUST(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
    MUST(getsockname(FIRST_FD + slot, (struct sockaddr *)&address, &size));
    note("connect to %d", FIRST_FD + slot);
    note_result(connect(fd, (struct sockaddr *)&address, size));
    MUST(close(fd));
    return true;
}

bool transfer_move(void)
{
    int slot = pick_slot(), patience = pick_patience();
    if (slots[slot].kind == CLOSED && !ONE_IN(10))
        return false;
    if (slots[slot].kind == LISTENER)
        return ONE_IN(2) ? admit(slot, patience) : call(slot);
    return ONE_IN(2) ? take(slot, patience) : give(slot, patience);
}

/* Moves that open, copy, change and close descriptors, also while others wait on them. */
#include "differential.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/eventfd.h>

Slot slots[SLOTS];
uint64_t registered_channels;

int pick_slot(void)
{
    int slot = random_below(SLOTS);
    for (int tries = 0; tries < 4 && slots[slot].kind == CLOSED; tries++)
        slot = random_below(SLOTS);
    return slot;
}

/* A call that restarts uses whatever is in its slot by then. */
static Claims all_claims(void)
{
    Claims all = {0};
    FOR_EACH_ACTOR (actor) {
        all.used |= actor->claims.used;
        all.seen |= actor->claims.seen;
        all.used_channels |= actor->claims.used_channels;
        all.is_on_epoll |= actor->claims.is_on_epoll;
    }
    for (int slot = 0; slot < SLOTS; slot++)
        if (all.used >> slot & 1)
            all.used_channels |= slots[slot].channel;
    return all;
}

bool channel_is_used(uint64_t channel)
{
    return all_claims().used_channels & channel;
}

bool channel_is_awaited(uint64_t channel)
{
    Claims all = all_claims();
    uint64_t awaited = all.used_channels | (all.is_on_epoll ? registered_channels : 0);
    for (int slot = 0; slot < SLOTS; slot++)
        if (all.seen >> slot & 1)
            awaited |= slots[slot].channel;
    return awaited & channel;
}

static bool is_free(int slot)
{
    Claims all = all_claims();
    return slots[slot].kind == CLOSED && !((all.used | all.seen) >> slot & 1);
}

static uint64_t new_channel(void)
{
    uint64_t taken = all_claims().used_channels;
    for (int slot = 0; slot < SLOTS; slot++)
        taken |= slots[slot].channel;
    registered_channels &= taken;
    return ~taken & (taken + 1);
}

/* Buffers are as small as can be, so that writers block too. */
static void open_ends(Kind kind, int ends[2])
{
    if (kind == PIPE) {
        MUST(pipe(ends));
        MUST(fcntl(ends[0], F_SETPIPE_SZ, PAGE));
    } else if (kind == EVENTFD) {
        ends[0] = MUST(eventfd(0, ONE_IN(3) ? EFD_SEMAPHORE : 0));
    } else if (kind == LISTENER) {
        struct sockaddr any_free_name = {.sa_family = AF_UNIX};
        ends[0] = MUST(socket(AF_UNIX, SOCK_STREAM, 0));
        MUST(bind(ends[0], &any_free_name, sizeof any_free_name.sa_family));
        MUST(listen(ends[0], SOMAXCONN));
    } else if (kind == TCP) {
        Channel channel = tcp_channel();
        ends[0] = channel.reader, ends[1] = channel.writer;
        for (int i = 0; i < 2; i++)
            MUST(setsockopt(ends[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    } else {
        MUST(socketpair(AF_UNIX, kind == STREAM ? SOCK_STREAM : SOCK_DGRAM, 0, ends));
        MUST(setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int)));
    }
}

static bool open_channel(int unused UNUSED)
{
    static const Kind kinds[] = {PIPE, PIPE, EVENTFD, STREAM, STREAM, DATAGRAM, TCP, LISTENER};
    static const char *const names[] = {"",      "pipe", "eventfd", "stream",
                                        "dgram", "tcp",  "listener"};
    int places[2], ends[2] = {-1, -1};
    for (int i = 0; i < 2; i++)
        places[i] = random_below(SLOTS);
    if (places[0] == places[1] || !is_free(places[0]) || !is_free(places[1]))
        return false;
    Slot opened = {PICK(kinds), new_channel()};
    open_ends(opened.kind, ends);
    for (int i = 0; i < 2 && ends[i] >= 0; i++) {
        note("open %s end %d as %d", names[opened.kind], i, FIRST_FD + places[i]);
        MUST(dup2(ends[i], FIRST_FD + places[i]));
        MUST(close(ends[i]));
        slots[places[i]] = opened;
    }
    return true;
}

/* What a poll makes of a descriptor that is closed under it is unspecified. */
static bool close_slot(int slot)
{
    if (all_claims().seen >> slot & 1)
        return false;
    note("close %d", FIRST_FD + slot);
    slots[slot] = (Slot){0};
    note_result(close(FIRST_FD + slot));
    return true;
}

static bool duplicate(int slot)
{
    int target = random_below(SLOTS);
    Claims all = all_claims();
    bool may_restart_there =
        slots[target].kind == slots[slot].kind && !channel_is_awaited(slots[slot].channel);
    if (all.seen >> target & 1 || (all.used >> target & 1 ? !may_restart_there : ONE_IN(2)))
        return false;
    bool is_plain = is_free(target) && ONE_IN(2);
    note("%s %d to %d", is_plain ? "dup" : "dup2", FIRST_FD + slot, FIRST_FD + target);
    if (note_result(is_plain ? fcntl(FIRST_FD + slot, F_DUPFD, FIRST_FD + target)
                             : dup2(FIRST_FD + slot, FIRST_FD + target)) >= 0)
        slots[target] = slots[slot];
    return true;
}

static bool shut_down(int slot)
{
    if (slots[slot].kind < STREAM || ONE_IN(2))
        return false;
    int how = random_below(3);
    note("shutdown %d how=%d", FIRST_FD + slot, how);
    note_result(shutdown(FIRST_FD + slot, how));
    return true;
}

static bool set_mode(int slot)
{
    int flags = ONE_IN(3) ? O_NONBLOCK : 0;
    note("setfl %d nonblock=%d", FIRST_FD + slot, !!flags);
    note_result(fcntl(FIRST_FD + slot, F_GETFL));
    note_result(fcntl(FIRST_FD + slot, F_SETFL, flags));
    return true;
}

bool descriptor_move(void)
{
    static bool (*const moves[])(int) = {open_channel, open_channel, open_channel, close_slot,
                                         close_slot,   duplicate,    shut_down,    set_mode};
    int slot = pick_slot();
    return PICK(moves)(slot);
}

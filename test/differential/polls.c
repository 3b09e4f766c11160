/* Moves that wait for readiness. Each watches one end of a channel at most, since a close or a
 * shutdown reaches the two in turn, and none watches a channel on which a transfer is blocked. */
#include "differential.h"

#include <sys/epoll.h>

static int epoll;

void polls_start(void)
{
    epoll = MUST(epoll_create1(0));
}

static short pick_events(void)
{
    static const short choices[] = {POLLIN,  POLLIN,           POLLIN | POLLRDHUP,
                                    POLLOUT, POLLIN | POLLOUT, 0};
    return PICK(choices);
}

/* A socket that closes wakes its peer before it gives back the peer's buffer space. */
static unsigned settled(unsigned events)
{
    return events & POLLHUP ? events & ~POLLOUT : events;
}

static bool poll_some(void)
{
    struct pollfd entries[3];
    int patience = pick_patience(), count = 0;
    uint64_t channels = 0;
    for (long tries = 1 + random_below(COUNT_OF(entries)); tries; tries--) {
        int slot = pick_slot();
        if (channels & slots[slot].channel || channel_is_used(slots[slot].channel))
            continue;
        channels |= slots[slot].channel;
        self->claims.seen |= 1U << slot;
        entries[count] = (struct pollfd){FIRST_FD + slot, pick_events(), 0};
        note("entry %d events=%#x", entries[count].fd, entries[count].events);
        count++;
    }
    sigset_t mask;
    bool has_mask = ONE_IN(3);
    note("poll patience=%d mask=%d", patience, has_mask ? (int)signals_pick_mask(&mask) : -1);
    if (note_result(has_mask ? ppoll(entries, count, TIME_OUT(patience), &mask)
                             : poll(entries, count, patience)) > 0)
        for (int i = 0; i < count; i++)
            note("ready %d %#x", entries[i].fd, settled(entries[i].revents));
    return true;
}

static bool control_epoll(void)
{
    int slot = pick_slot();
    uint64_t channel = slots[slot].channel;
    if (channel_is_used(channel))
        return false;
    int operation = !(registered_channels & channel) ? EPOLL_CTL_ADD
                    : ONE_IN(2)                      ? EPOLL_CTL_MOD
                                                     : EPOLL_CTL_DEL;
    struct epoll_event event = {pick_events(), {.fd = FIRST_FD + slot}};
    /* A socket may make several edges in one call. */
    if (ONE_IN(2))
        event.events |= slots[slot].kind < STREAM && ONE_IN(2) ? EPOLLET : EPOLLONESHOT;
    note("epoll_ctl op=%d %d events=%#x", operation, event.data.fd, event.events);
    if (!note_result(epoll_ctl(epoll, operation, event.data.fd, &event)) &&
        operation != EPOLL_CTL_MOD)
        registered_channels ^= channel;
    return true;
}

static int by_descriptor(const void *left, const void *right)
{
    const struct epoll_event *one = left, *other = right;
    return one->data.fd != other->data.fd ? one->data.fd - other->data.fd
                                          : (int)(settled(one->events) - settled(other->events));
}

static bool wait_on_epoll(void)
{
    FOR_EACH_ACTOR (actor)
        if (actor->claims.is_on_epoll)
            return false;
    if (channel_is_used(registered_channels))
        return false;
    struct epoll_event events[SLOTS + ACTORS];
    sigset_t mask;
    int patience = pick_patience();
    bool has_mask = ONE_IN(3);
    self->claims.is_on_epoll = true;
    note("epoll_wait patience=%d mask=%d", patience, has_mask ? (int)signals_pick_mask(&mask) : -1);
    long count =
        note_result(has_mask ? epoll_pwait(epoll, events, COUNT_OF(events), patience, &mask)
                             : epoll_wait(epoll, events, COUNT_OF(events), patience));
    qsort(events, count < 0 ? 0 : count, sizeof *events, by_descriptor);
    for (long i = 0; i < count; i++)
        note("ready %d %#x", events[i].data.fd, settled(events[i].events));
    return true;
}

bool poll_move(void)
{
    static Move *const moves[] = {poll_some, control_epoll, wait_on_epoll};
    return PICK(moves)();
}

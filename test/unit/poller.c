/* The contract in poller.h, which any back end must meet. */
#include "unit.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "runtime/poller.h"

static OwnFd own[POLLER_FDS_MAX];
static PollerEvent events[POLLER_BATCH];
static int ends[2];

static void set_up(void)
{
    cr_assert_eq(poller_open(own), 0);
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
}

SUITE(poller, .init = set_up);

static void watch(unsigned old, unsigned wanted)
{
    cr_assert_eq(poller_watch(ends[0], ends, old, wanted), 0);
}

static void send_byte(void)
{
    cr_assert_eq(write(ends[1], "x", 1), 1);
}

static unsigned next_events(void)
{
    cr_assert_eq(poller_wait(events, POLLER_BATCH, FOREVER), 1);
    cr_assert_eq(events[0].token, ends);
    return events[0].events;
}

Test(poller, reports_each_edge_and_not_the_level)
{
    watch(0, POLLER_READ);
    for (int i = 0; i < 2; i++) {
        cr_assert_eq(poller_wait(events, POLLER_BATCH, 0), 0);
        send_byte();
        cr_assert_eq(next_events(), POLLER_READ);
    }
}

Test(poller, reports_a_direction_that_is_ready_when_added)
{
    send_byte();
    watch(0, POLLER_READ);
    cr_assert_eq(next_events(), POLLER_READ);
    watch(POLLER_READ, POLLER_READ | POLLER_WRITE);
    cr_assert(next_events() & POLLER_WRITE);
}

Test(poller, stops_watching)
{
    watch(0, POLLER_READ);
    watch(POLLER_READ, 0);
    send_byte();
    cr_assert_eq(poller_wait(events, POLLER_BATCH, 0), 0);
}

Test(poller, end_of_file_is_unusual)
{
    watch(0, POLLER_READ);
    shutdown(ends[1], SHUT_WR);
    cr_assert_eq(next_events(), POLLER_READ | POLLER_UNUSUAL);
}

Test(poller, hang_up_reaches_both_directions)
{
    watch(0, POLLER_READ);
    close(ends[1]);
    cr_assert_eq(next_events(), POLLER_READ | POLLER_WRITE | POLLER_UNUSUAL);
}

Test(poller, refuses_a_closed_descriptor)
{
    close(ends[0]);
    cr_assert_eq(poller_watch(ends[0], ends, 0, POLLER_READ), -EBADF);
}

Test(poller, keeps_what_one_batch_cannot_hold)
{
    enum { WATCHED = POLLER_BATCH + 10 };
    int reports[WATCHED] = {0}, count;
    for (int i = 0; i < WATCHED; i++)
        REQUIRE(poller_watch(dup(ends[0]), &reports[i], 0, POLLER_WRITE) == 0);
    while ((count = poller_wait(events, POLLER_BATCH, 0)))
        for (int i = 0; i < count; i++)
            ++*(int *)events[i].token;
    for (int i = 0; i < WATCHED; i++)
        REQUIRE(reports[i] >= 1);
}

static void expect_a_full_wait(void)
{
    Nanos start = clock_now(), timeout = 2500 * MICROSECOND;
    cr_assert_eq(poller_wait(events, POLLER_BATCH, timeout), 0);
    cr_assert_geq(clock_now() - start, timeout);
}

Test(poller, break_is_kept_for_one_wait_that_blocks)
{
    poller_break();
    poller_break();
    cr_assert_eq(poller_wait(events, POLLER_BATCH, 0), 0);
    cr_assert_eq(poller_wait(events, POLLER_BATCH, FOREVER), 0);
    expect_a_full_wait();
}

static void *break_soon(void *argument)
{
    usleep(10000);
    poller_break();
    return argument;
}

Test(poller, break_ends_a_wait_in_progress)
{
    pthread_t breaker = thread_start(break_soon, NULL);
    cr_assert_eq(poller_wait(events, POLLER_BATCH, FOREVER), 0);
    thread_join(breaker);
}

Test(poller, its_descriptors_close_on_exec_and_may_move)
{
    watch(0, POLLER_READ);
    for (int i = 0; i < POLLER_FDS_MAX && own_fd_peek(&own[i]) >= 0; i++) {
        int old = own_fd_peek(&own[i]);
        cr_assert_eq(fcntl(old, F_GETFD), FD_CLOEXEC);
        own_fd_move(&own[i], fcntl(old, F_DUPFD_CLOEXEC, 500), poller_break);
        close(old);
    }
    poller_break();
    cr_assert_eq(poller_wait(events, POLLER_BATCH, FOREVER), 0);
    send_byte();
    cr_assert_eq(next_events(), POLLER_READ);
}

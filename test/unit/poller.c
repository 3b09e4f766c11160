/* The contract in poller.h, which any back end must meet. */
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>

#include "runtime/poller/poller.h"

enum { BOTH = POLLER_READ | POLLER_WRITE };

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
    cr_assert_eq(poller_watch(own, ends[0], ends, old, wanted), 0);
}

static void send_byte(void)
{
    cr_assert_eq(write(ends[1], "x", 1), 1);
}

static unsigned next_events(void)
{
    unsigned all = 0;
    int count = poller_wait(own, events, POLLER_BATCH, true);
    cr_assert(count == 1 || count == 2);
    for (int i = 0; i < count; i++) {
        cr_assert_eq(events[i].token, ends);
        all |= events[i].events;
    }
    return all;
}

/* Leaves ends[0] with no room to write. */
static void fill(void)
{
    static const char block[4096];
    cr_assert_eq(fcntl(ends[0], F_SETFL, O_NONBLOCK), 0);
    while (write(ends[0], block, sizeof block) > 0) {
    }
    cr_assert_eq(errno, EAGAIN);
}

static void connect_over_tcp(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert_eq(bind(listener, (struct sockaddr *)&address, size), 0);
    cr_assert_eq(listen(listener, 1), 0);
    cr_assert_eq(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert_eq(connect(ends[0], (struct sockaddr *)&address, size), 0);
    ends[1] = accept(listener, NULL, NULL);
    cr_assert_geq(ends[1], 0);
}

Test(poller, reports_each_edge_and_not_the_level)
{
    watch(0, POLLER_READ);
    for (int i = 0; i < 2; i++) {
        cr_assert_eq(poller_wait(own, events, POLLER_BATCH, false), 0);
        send_byte();
        cr_assert_eq(next_events(), POLLER_READ);
    }
}

Test(poller, reports_a_direction_that_is_ready_when_added)
{
    send_byte();
    watch(0, POLLER_READ);
    cr_assert_eq(next_events(), POLLER_READ);
    watch(POLLER_READ, BOTH);
    cr_assert(next_events() & POLLER_WRITE);
}

Test(poller, reports_room_to_write)
{
    char block[4096];
    fill();
    watch(0, POLLER_WRITE);
    cr_assert_eq(poller_wait(own, events, POLLER_BATCH, false), 0);
    while (recv(ends[1], block, sizeof block, MSG_DONTWAIT) > 0) {
    }
    cr_assert_eq(next_events(), POLLER_WRITE);
    cr_assert_eq(poller_wait(own, events, POLLER_BATCH, false), 0);
}

Test(poller, drops_one_direction_and_keeps_the_other)
{
    watch(0, BOTH);
    watch(BOTH, POLLER_READ);
    send_byte();
    cr_assert_eq(next_events(), POLLER_READ);
}

Test(poller, stops_watching)
{
    watch(0, BOTH);
    watch(BOTH, 0);
    send_byte();
    cr_assert_eq(poller_wait(own, events, POLLER_BATCH, false), 0);
}

Test(poller, end_of_file_is_unusual)
{
    watch(0, POLLER_READ);
    shutdown(ends[1], SHUT_WR);
    cr_assert_eq(next_events(), POLLER_READ | POLLER_UNUSUAL);
}

Test(poller, hang_up_reaches_both_directions)
{
    fill();
    watch(0, BOTH);
    close(ends[1]);
    cr_assert_eq(next_events(), BOTH | POLLER_UNUSUAL);
}

Test(poller, reset_reaches_both_directions)
{
    struct linger abruptly = {.l_onoff = 1};
    connect_over_tcp();
    watch(0, BOTH);
    cr_assert_eq(next_events(), POLLER_WRITE);
    cr_assert_eq(setsockopt(ends[1], SOL_SOCKET, SO_LINGER, &abruptly, sizeof abruptly), 0);
    close(ends[1]);
    /* The reset may still be on its way, and reach one direction first. */
    unsigned seen = next_events();
    while ((seen & BOTH) != BOTH)
        seen |= next_events();
    cr_assert_eq(seen, BOTH | POLLER_UNUSUAL);
}

Test(poller, reader_learns_that_a_pipe_has_no_writer)
{
    cr_assert_eq(pipe(ends), 0);
    watch(0, POLLER_READ);
    close(ends[1]);
    cr_assert_eq(next_events() & ~POLLER_WRITE, POLLER_READ | POLLER_UNUSUAL);
}

Test(poller, writer_learns_that_a_pipe_has_no_reader)
{
    int pipe_ends[2];
    cr_assert_eq(pipe(pipe_ends), 0);
    ends[0] = pipe_ends[1];
    fill();
    watch(0, POLLER_WRITE);
    close(pipe_ends[0]);
    cr_assert_eq(next_events() & ~POLLER_READ, POLLER_WRITE | POLLER_UNUSUAL);
}

Test(poller, refuses_a_closed_descriptor)
{
    close(ends[0]);
    cr_assert_eq(poller_watch(own, ends[0], ends, 0, POLLER_READ), -EBADF);
}

Test(poller, keeps_what_one_batch_cannot_hold)
{
    enum { WATCHED = POLLER_BATCH + 10 };
    int reports[WATCHED] = {0}, count;
    for (int i = 0; i < WATCHED; i++)
        REQUIRE(poller_watch(own, dup(ends[0]), &reports[i], 0, POLLER_WRITE) == 0);
    while ((count = poller_wait(own, events, POLLER_BATCH, false)))
        for (int i = 0; i < count; i++)
            ++*(int *)events[i].token;
    for (int i = 0; i < WATCHED; i++)
        REQUIRE(reports[i] >= 1);
}

Test(poller, keeps_the_direction_that_does_not_fit)
{
    unsigned seen = 0;
    send_byte();
    watch(0, BOTH);
    for (int count; (count = poller_wait(own, events, 1, false)); seen |= events[0].events)
        cr_assert_eq(count, 1);
    cr_assert_eq(seen, BOTH);
}

static void expect_alarm_at(Nanos when)
{
    cr_assert_eq(poller_wait(own, events, POLLER_BATCH, true), 1);
    cr_assert_null(events[0].token);
    cr_assert_geq(clock_now(), when);
    cr_assert_eq(poller_wait(own, events, POLLER_BATCH, false), 0);
}

Test(poller, alarm_comes_once_and_never_early)
{
    for (Nanos delay = -MILLISECOND; delay < 20 * MILLISECOND; delay += 7 * MILLISECOND) {
        Nanos when = clock_now() + delay;
        poller_set_alarm(own, when);
        expect_alarm_at(when);
    }
}

static void *bring_alarm_forward(void *argument)
{
    usleep(10000);
    poller_set_alarm(own, clock_now());
    return argument;
}

Test(poller, new_alarm_reaches_a_wait_in_progress)
{
    poller_set_alarm(own, clock_now() + 3600 * SECOND);
    pthread_t setter = thread_start(bring_alarm_forward, NULL);
    expect_alarm_at(0);
    thread_join(setter);
}

static void *wait_for_one(void *argument)
{
    PollerEvent event;
    while (!poller_wait(own, &event, 1, true)) {
    }
    return event.token ? argument : NULL;
}

Test(poller, several_threads_may_wait)
{
    watch(0, POLLER_READ);
    pthread_t first = thread_start(wait_for_one, ends), second = thread_start(wait_for_one, ends);
    send_byte();
    poller_set_alarm(own, clock_now() + MILLISECOND);
    cr_assert_neq(thread_join(first), thread_join(second));
}

static atomic_bool has_returned;

static void *wait_for_nothing(void *argument)
{
    cr_assert_eq(poller_wait(own, events, POLLER_BATCH, true), 0);
    has_returned = true;
    return argument;
}

static void do_nothing(int number)
{
    (void)number;
}

Test(poller, signal_ends_a_wait_with_no_events)
{
    cr_assert_eq(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL), 0);
    pthread_t waiter = thread_start(wait_for_nothing, NULL);
    for (; !has_returned; usleep(1000))
        pthread_kill(waiter, SIGUSR1);
    thread_join(waiter);
}

Test(poller, ready_descriptor_may_move_to_another)
{
    static OwnFd other[POLLER_FDS_MAX];
    cr_assert_eq(poller_open(other), 0);
    watch(0, POLLER_READ);
    send_byte();
    watch(POLLER_READ, 0);
    cr_assert_eq(poller_watch(other, ends[0], ends, 0, POLLER_READ), 0);
    cr_assert_eq(poller_wait(other, events, POLLER_BATCH, true), 1);
    cr_assert_eq(events[0].token, ends);
    cr_assert_eq(poller_wait(own, events, POLLER_BATCH, false), 0);
}

Test(poller, each_has_an_alarm_of_its_own)
{
    static OwnFd other[POLLER_FDS_MAX];
    cr_assert_eq(poller_open(other), 0);
    poller_set_alarm(own, 0);
    poller_set_alarm(other, clock_now() + 3600 * SECOND);
    expect_alarm_at(0);
    cr_assert_eq(poller_wait(other, events, POLLER_BATCH, false), 0);
}

Test(poller, its_descriptors_close_on_exec)
{
    cr_assert_geq(own_fd_peek(&own[0]), 0);
    for (int i = 0; i < POLLER_FDS_MAX && own_fd_peek(&own[i]) >= 0; i++)
        cr_assert_eq(fcntl(own_fd_peek(&own[i]), F_GETFD), FD_CLOEXEC);
}

Test(poller, its_descriptors_may_move)
{
    watch(0, POLLER_READ);
    for (int i = 0; i < POLLER_FDS_MAX && own_fd_peek(&own[i]) >= 0; i++) {
        int old = own_fd_peek(&own[i]);
        own_fd_move(&own[i], fcntl(old, F_DUPFD_CLOEXEC, 100), NULL);
        close(old);
    }
    poller_set_alarm(own, 0);
    expect_alarm_at(0);
    send_byte();
    cr_assert_eq(next_events(), POLLER_READ);
}

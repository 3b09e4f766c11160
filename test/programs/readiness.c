/* poll, select and epoll. */
#include "support/common.h"

#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/mount.h>
#include <sys/select.h>

static Channel channel;

static void send_late(long fd)
{
    settle();
    send_byte((int)fd, 'x');
}

static int events_within(int epoll, int milliseconds)
{
    return MUST(epoll_wait(epoll, &(struct epoll_event){0}, 1, milliseconds));
}

static void time_out(long way)
{
    struct pollfd entry = {.fd = channel.reader, .events = POLLIN, .revents = POLLIN};
    struct timespec span = {0, 5 * MS}, deadline = deadline_in(CLOCK_MONOTONIC, 5 * MS);
    struct timeval left = {0, 5000};
    fd_set set = {0};
    FD_SET(channel.reader, &set);
    switch (way) {
    case 0:
        CHECK(poll(&entry, 1, 5) == 0 && !entry.revents);
        break;
    case 1:
        CHECK(ppoll(&entry, 1, &span, NULL) == 0 && !entry.revents);
        break;
    case 2:
        CHECK_EQ(select(channel.reader + 1, &set, NULL, NULL, &left), 0);
        CHECK(!FD_ISSET(channel.reader, &set) && !left.tv_usec);
        break;
    case 3:
        CHECK_EQ(poll(NULL, 0, 5), 0);
        break;
    case 4:
        CHECK_EQ(events_within(epoll_watching(channel.reader, EPOLLIN), 5), 0);
        break;
    default:
        CHECK_EQ(epoll_pwait2(epoll_watching(channel.reader, EPOLLIN), &(struct epoll_event){0}, 1,
                              &span, NULL),
                 0);
    }
    check_reached(CLOCK_MONOTONIC, deadline);
}

CASE(timeouts_are_never_early_and_clear_the_results)
{
    channel = pipe_channel();
    crowd_run(6, time_out);
}

CASE(poll_reports_each_entry)
{
    Channel quiet = pipe_channel();
    channel = socket_channel();
    struct pollfd entries[] = {{quiet.reader, POLLIN, -1},
                               {-1, POLLIN, -1},
                               {channel.reader, POLLIN, -1},
                               {channel.reader, POLLPRI, -1},
                               {channel.reader, POLLRDNORM, -1}};
    static const short expected[] = {0, 0, POLLIN, 0, POLLRDNORM};
    pthread_t writer = thread_start(send_late, channel.writer);
    CHECK_GE(poll(entries, COUNT_OF(entries), -1), 1); /* the byte may land mid-scan */
    CHECK_EQ(poll(entries, COUNT_OF(entries), -1), 2);
    for (long i = 0; i < COUNT_OF(entries); i++)
        CHECK_EQ(entries[i].revents, expected[i]);
    thread_join(writer);
}

CASE(poll_watches_many_descriptors)
{
    struct pollfd entries[MANY];
    for (int i = 0; i < MANY; i++) {
        channel = pipe_channel();
        entries[i] = (struct pollfd){.fd = channel.reader, .events = POLLIN};
    }
    pthread_t writer = thread_start(send_late, channel.writer);
    CHECK_EQ(poll(entries, MANY, -1), 1);
    CHECK_EQ(entries[MANY - 1].revents, POLLIN);
    thread_join(writer);
}

static void close_late(long fd)
{
    settle();
    close((int)fd);
}

static void send_urgently(long fd)
{
    settle();
    CHECK_EQ(send((int)fd, "!", 1, MSG_OOB), 1);
}

static void expect_events(Body *cause, int subject, int fd, short asked, short expected)
{
    pthread_t thread = thread_start(cause, subject);
    CHECK_EQ(await_events(fd, asked), expected);
    thread_join(thread);
}

CASE(poll_wakes_for_hang_ups_errors_and_urgent_data)
{
    channel = pipe_channel();
    expect_events(close_late, channel.writer, channel.reader, 0, POLLHUP);
    channel = pipe_channel();
    expect_events(close_late, channel.reader, channel.writer, 0, POLLERR);
    channel = tcp_channel();
    expect_events(send_urgently, channel.writer, channel.reader, POLLPRI, POLLPRI);
    expect_events(close_late, channel.writer, channel.reader, POLLRDHUP, POLLRDHUP);
}

CASE(files_that_epoll_refuses_are_always_ready)
{
    make_first_thread();
    CHECK_EQ(await_events(file_open(0), POLLIN | POLLOUT), POLLIN | POLLOUT);
    CHECK_EQ(poll(&(struct pollfd){.fd = file_open(0), .events = POLLPRI}, 1, 2), 0);
}

CASE(select_keeps_its_sets_while_it_waits)
{
    Channel quiet = pipe_channel();
    struct timeval left = {3600, 0};
    fd_set readable = {0}, exceptional = {0};
    channel = pipe_channel();
    FD_SET(quiet.reader, &readable);
    FD_SET(channel.reader, &readable);
    FD_SET(channel.reader, &exceptional);
    pthread_t writer = thread_start(send_late, channel.writer);
    CHECK_EQ(select(FD_SETSIZE, &readable, NULL, &exceptional, &left), 1);
    CHECK(FD_ISSET(channel.reader, &readable) && !FD_ISSET(quiet.reader, &readable));
    CHECK(!FD_ISSET(channel.reader, &exceptional));
    CHECK(left.tv_sec > 3000 && left.tv_sec < 3600);
    thread_join(writer);
    close(channel.reader);
    CHECK_ERRNO(select(FD_SETSIZE, &readable, NULL, NULL, NULL), EBADF);
}

static void check_trigger(uint32_t mode, int again_unchanged, int again_after_more)
{
    channel = socket_channel();
    int epoll = epoll_watching(channel.reader, EPOLLIN | mode);
    pthread_t writer = thread_start(send_late, channel.writer);
    CHECK_EQ(events_within(epoll, -1), 1);
    thread_join(writer);
    CHECK_EQ(events_within(epoll, 2), again_unchanged);
    send_byte(channel.writer, 'y');
    CHECK_EQ(events_within(epoll, 2), again_after_more);
}

CASE(epoll_keeps_level_edge_and_one_shot_apart)
{
    check_trigger(0, 1, 1);
    check_trigger(EPOLLET, 0, 1);
    check_trigger(EPOLLONESHOT, 0, 0);
}

static int shared_epoll;

static void await_an_event(long index UNUSED)
{
    CHECK_EQ(events_within(shared_epoll, -1), 1);
}

CASE(epoll_wakes_waiters_for_descriptors_added_later)
{
    shared_epoll = MUST(epoll_create1(0));
    Crowd crowd = crowd_start(SEVERAL, await_an_event);
    settle();
    for (int i = 0; i < SEVERAL; i++)
        MUST(epoll_ctl(shared_epoll, EPOLL_CTL_ADD, pipe_channel().writer,
                       &(struct epoll_event){.events = EPOLLOUT | EPOLLONESHOT}));
    crowd_join(crowd);
}

CASE(one_level_event_wakes_every_waiter)
{
    channel = pipe_channel();
    shared_epoll = epoll_watching(channel.reader, EPOLLIN);
    Crowd crowd = crowd_start(SEVERAL, await_an_event);
    send_late(channel.writer);
    crowd_join(crowd);
}

/* The kernel limits the depth, which leaves no level for a netpoller. */
CASE(epoll_nests_as_deep_as_the_kernel_allows)
{
    channel = pipe_channel();
    int epoll = channel.reader;
    for (int depth = 0; depth < 5; depth++) {
        epoll = epoll_watching(epoll, EPOLLIN);
        pthread_t writer = thread_start(send_late, channel.writer);
        CHECK_EQ(events_within(epoll, -1), 1);
        thread_join(writer);
        receive_byte(channel.reader);
    }
}

static void poll_mounts(long mounts)
{
    CHECK(await_events((int)mounts, POLLPRI) & POLLPRI);
}

static void await_priority_event(long epoll)
{
    struct epoll_event event;
    CHECK_EQ(epoll_wait((int)epoll, &event, 1, -1), 1);
    CHECK(event.events & EPOLLPRI);
}

static void mount_under(Body *waiter, int fd)
{
    pthread_t thread = thread_start(waiter, fd);
    settle();
    MUST(mount("none", "/tmp", "tmpfs", 0, NULL));
    thread_join(thread);
    MUST(umount("/tmp"));
}

/* This file reports a change only to the first who asks. */
CASE(change_of_mounts_wakes_poll_and_epoll)
{
    require(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL),
            "a mount namespace");
    make_first_thread();
    mount_under(poll_mounts, MUST(open("/proc/self/mounts", O_RDONLY)));

    int epoll = MUST(epoll_create1(0)), mounts = MUST(open("/proc/self/mounts", O_RDONLY));
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, mounts, &(struct epoll_event){.events = EPOLLPRI}));
    mount_under(await_priority_event, epoll);
}

static void rename_host(long unused UNUSED)
{
    settle();
    MUST(sethostname("other", 5));
}

CASE(change_of_host_name_wakes_epoll)
{
    require(!unshare(CLONE_NEWUTS), "a UTS namespace");
    make_first_thread();
    close(file_open(0)); /* So that weft has heard of the next number. */
    int name = MUST(open("/proc/sys/kernel/hostname", O_RDONLY)), epoll = MUST(epoll_create1(0));
    struct epoll_event event = {.events = EPOLLPRI};
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, name, &event));
    for (int round = 0; round < 3; round++) {
        pthread_t renamer = thread_start(rename_host, 0);
        CHECK_EQ(epoll_wait(epoll, &event, 1, -1), 1);
        thread_join(renamer);
    }
}

static void time_out_on_epoll(long epoll)
{
    struct epoll_event event;
    CHECK_EQ(epoll_wait((int)epoll, &event, 1, 1), 0);
}

/* The kernel lets a file be in only 500 epolls that are themselves in an epoll. */
CASE(one_file_may_join_many_epolls_that_were_waited_on)
{
    int epolls[600], fd = pipe_channel().reader;
    for (long i = 0; i < COUNT_OF(epolls); i++) {
        epolls[i] = MUST(epoll_create1(0));
        thread_run(time_out_on_epoll, epolls[i]);
    }
    for (long i = 0; i < COUNT_OF(epolls); i++)
        MUST(epoll_ctl(epolls[i], EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}));
}

static int epolls[SEVERAL];
static atomic_long waiting, woken;

static void watch_exclusively(void)
{
    channel = pipe_channel();
    for (int i = 0; i < SEVERAL; i++)
        epolls[i] = epoll_watching(channel.reader, EPOLLIN | EPOLLET | EPOLLEXCLUSIVE);
}

static void count_wake_up(long index)
{
    waiting++;
    woken += events_within(epolls[index], -1);
}

static void check_each_event_wakes_one(void)
{
    Crowd crowd = crowd_start(SEVERAL, count_wake_up);
    AWAIT(waiting == SEVERAL);
    nap(200 * MS);
    send_byte(channel.writer, 'x');
    AWAIT(woken);
    settle();
    CHECK_EQ(woken, 1);
    close(channel.writer);
    crowd_join(crowd);
}

CASE(exclusive_event_wakes_one_waiter)
{
    make_first_thread();
    watch_exclusively();
    check_each_event_wakes_one();
}

CASE(exclusive_watch_may_be_older_than_the_first_thread)
{
    watch_exclusively();
    check_each_event_wakes_one();
}

static void compute_at_each_word(long unused UNUSED)
{
    close(channel.writer);
    for (char word; read(channel.reader, &word, 1) == 1;) {
        settle();
        for (volatile long steps = 20000000; steps;)
            steps--;
    }
}

/* The ring tells only the first who asks. */
CASE(samples_of_a_perf_ring_wake_poll_and_epoll)
{
    struct perf_event_attr sampling = {.type = PERF_TYPE_SOFTWARE,
                                       .size = sizeof sampling,
                                       .config = PERF_COUNT_SW_TASK_CLOCK,
                                       .sample_period = MS,
                                       .wakeup_events = 1,
                                       .exclude_kernel = true};
    channel = pipe_channel();
    pid_t child = child_start(compute_at_each_word, 0);
    int ring = (int)syscall(SYS_perf_event_open, &sampling, child, -1, -1, 0);
    require(ring >= 0, "perf events");
    MUST(mmap(NULL, 17 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, 0));
    make_first_thread();
    int epoll = epoll_watching(ring, EPOLLIN);
    for (int round = 0; round < 4; round++) {
        send_byte(channel.writer, 'x');
        CHECK_EQ(round % 2 ? events_within(epoll, -1) : await_events(ring, POLLIN) == POLLIN, 1);
    }
    close(channel.writer);
    child_join(child);
}

static void open_with_signal_pending(long is_ignored)
{
    sigset_t none;
    sigemptyset(&none);
    channel = pipe_channel();
    signal(SIGUSR1, SIG_IGN);
    if (!is_ignored)
        handle(SIGUSR1, do_nothing, 0);
    /* A copy, of which weft knows nothing yet. */
    int epoll = MUST(dup(epoll_watching(channel.reader, EPOLLIN)));
    struct epoll_event event;
    MUST(kill(getpid(), SIGUSR1));
    send_byte(channel.writer, 'x');
    CHECK_EQ(epoll_pwait(epoll, &event, 1, -1, &none), 1);
    CHECK(!strstr(read_text("/proc/thread-self/status"), "ShdPnd:\t0000000000000000"));
    receive_byte(channel.reader);
    CHECK_ERRNO(epoll_pwait(epoll, &event, 1, -1, &none), EINTR);
    CHECK(!is_pending(SIGUSR1));
}

CASE(pending_signal_ends_epoll_pwait_only_if_nothing_is_ready)
{
    block(SIGUSR1);
    thread_run(open_with_signal_pending, false);
    thread_run(open_with_signal_pending, true);
}

/* A call that is blocked in the kernel keeps its files, also if weft cuts it short and repeats it.
 */
#include "support/common.h"

#include <dirent.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/uio.h>

enum { SOURCE = 100, SINK };

static Channel control;

static long is_in_call_on_ours(pid_t process, const char *task)
{
    const char *line = read_text("/proc/%d/task/%s/syscall", process, task);
    const char *first = line ? strchr(line, ' ') : NULL;
    long fd = first ? strtol(first, NULL, 16) : 0;
    return fd == SOURCE || fd == SINK;
}

/* Only another process sees the kernel's threads. */
static void await_call(pid_t process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    for (bool is_found = false; !is_found; nap(MS)) {
        DIR *tasks = opendir(path);
        CHECK(tasks);
        for (struct dirent *task; (task = readdir(tasks));)
            is_found |= is_in_call_on_ours(process, task->d_name);
        closedir(tasks);
    }
}

static void run_watched(Body *body, long argument)
{
    make_first_thread();
    control = socket_channel();
    pid_t child = child_start(body, argument);
    close(control.writer);
    receive_byte(control.reader);
    require(read_text("/proc/%d/syscall", child), "the right to trace a child");
    await_call(child);
    send_byte(control.reader, 0);
    child_join(child);
    close(control.reader);
}

/* Starts the call, and once it is blocked gives both numbers to other files. */
static pthread_t start_and_replace(Body *body, long argument)
{
    pthread_t caller = thread_start(body, argument);
    send_byte(control.writer, 0);
    receive_byte(control.writer);
    int nothing = MUST(open("/dev/null", O_RDONLY));
    MUST(dup2(nothing, SOURCE));
    MUST(dup2(nothing, SINK));
    return caller;
}

static void fail_to_exec(void)
{
    signal(SIGSYS, SIG_IGN);
    CHECK_ERRNO(execl("/nonexistent", "none", NULL), ENOENT);
}

static void move(int fd, int number)
{
    MUST(dup2(fd, number));
    MUST(close(fd));
}

enum { SPLICE, TEE, VECTOR, STALE_MODE, PINNED, DRAINED_ELSEWHERE, READING_WAYS };

static void take_byte(long way)
{
    char byte;
    if (way == PINNED)
        MUST(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}));
    CHECK_EQ(way == SPLICE   ? splice(SOURCE, NULL, SINK, NULL, 1, 0)
             : way == TEE    ? tee(SOURCE, SINK, 1, 0)
             : way == VECTOR ? preadv2(SOURCE, &(struct iovec){&byte, 1}, 1, -1, 0)
                             : read(SOURCE, &byte, 1),
             1);
}

static void take_elsewhere(long fd)
{
    receive_byte((int)fd);
}

/* weft then takes the pipe to hold a byte. */
static void drain_elsewhere(int writer)
{
    for (int i = 0; i < MANY; i++) {
        send_byte(writer, 0);
        receive_byte(SOURCE);
    }
    send_byte(writer, 0);
    child_join(child_start(take_elsewhere, SOURCE));
}

static Channel open_source(long way)
{
    make_first_thread();
    Channel source = pipe_channel();
    MUST(dup2(source.reader, SOURCE));
    if (way == STALE_MODE) {
        MUST(fcntl(SOURCE, F_SETFL, O_NONBLOCK));
        MUST(fcntl(source.reader, F_SETFL, 0));
    }
    if (way == DRAINED_ELSEWHERE)
        drain_elsewhere(source.writer);
    MUST(close(source.reader));
    return source;
}

static void read_across_exec(long way)
{
    Channel source = open_source(way), sink = pipe_channel();
    move(sink.writer, SINK);
    pthread_t caller = start_and_replace(take_byte, way);
    fail_to_exec();
    send_byte(source.writer, 'x');
    thread_join(caller);
    if (way == SPLICE || way == TEE)
        CHECK_EQ(receive_byte(sink.reader), 'x');
}

CASE(reads_keep_their_files_across_a_failed_exec)
{
    for (long way = 0; way < READING_WAYS; way++)
        run_watched(read_across_exec, way);
}

static void give_byte(long file)
{
    CHECK_EQ(file ? sendfile(SINK, SOURCE, NULL, 1) : send(SINK, "x", 1, 0), 1);
}

static void write_across_exec(long sends_file)
{
    int ends[2];
    long queued = 0;
    make_first_thread();
    MUST(socketpair(AF_UNIX, sends_file ? SOCK_STREAM : SOCK_DGRAM, 0, ends));
    while (send(ends[0], "", 1, MSG_DONTWAIT) == 1)
        queued++;
    move(ends[0], SINK);
    move(file_open(1), SOURCE);
    pthread_t caller = start_and_replace(give_byte, sends_file);
    fail_to_exec();
    for (long i = 0; i <= queued; i++)
        receive_byte(ends[1]);
    thread_join(caller);
}

CASE(writes_keep_their_files_across_a_failed_exec)
{
    run_watched(write_across_exec, false);
    run_watched(write_across_exec, true);
}

static void read_across_signal(long way)
{
    sigset_t set = set_of(SIGUSR1);
    block(SIGUSR1);
    MUST(signalfd(-1, &set, 0));
    Channel source = open_source(way);
    pthread_t caller = start_and_replace(take_byte, way);
    CHECK_EQ(pthread_kill(caller, SIGUSR1), 0);
    settle();
    send_byte(source.writer, 'x');
    thread_join(caller);
}

CASE(reads_keep_their_files_across_a_blocked_signal)
{
    for (long way = VECTOR; way < READING_WAYS; way++)
        run_watched(read_across_signal, way);
}

enum { COUNTER, STREAM, INTERRUPTED, NEW_MODE_WAYS };

static void take_count(long way)
{
    uint64_t count = 0;
    MUST(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}));
    if (way == INTERRUPTED) {
        CHECK_ERRNO(read(SOURCE, &count, sizeof count), EINTR);
        return;
    }
    CHECK_EQ(read(SOURCE, &count, sizeof count), sizeof count);
    CHECK_EQ(count, 7);
}

static void read_across_new_mode(long way)
{
    sigset_t set = set_of(SIGUSR1);
    block(SIGUSR1);
    handle(SIGUSR2, do_nothing, 0);
    MUST(signalfd(-1, &set, 0));
    Channel source = way == STREAM ? socket_channel() : (Channel){MUST(eventfd(0, 0)), -1};
    MUST(dup2(source.reader, SOURCE));
    pthread_t caller = start_and_replace(take_count, way);
    MUST(fcntl(source.reader, F_SETFL, O_NONBLOCK));
    CHECK_EQ(pthread_kill(caller, SIGUSR1), 0);
    fail_to_exec();
    settle();
    if (way == INTERRUPTED)
        CHECK_EQ(pthread_kill(caller, SIGUSR2), 0);
    else
        MUST(write(way == STREAM ? source.writer : source.reader, &(uint64_t){7}, 8));
    thread_join(caller);
}

CASE(reads_go_on_waiting_when_their_files_become_nonblocking)
{
    for (long way = 0; way < NEW_MODE_WAYS; way++)
        run_watched(read_across_new_mode, way);
}

static int sent_file;

static void send_whole_file(long socket)
{
    sendfile((int)socket, sent_file, NULL, 4 * MIB);
}

static void check_locked(long fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    MUST(fcntl((int)fd, F_GETLK, &lock));
    CHECK_EQ(lock.l_type, F_WRLCK);
}

CASE(lock_outlives_a_call_on_an_earlier_descriptor_of_its_file)
{
    Channel channel = socket_channel();
    int other = reopen(sent_file = file_open(4 * MIB), O_RDWR);
    block(SIGPIPE);
    pthread_t sender = thread_start(send_whole_file, channel.writer);
    await_events(channel.reader, POLLIN);
    MUST(close(sent_file));
    MUST(fcntl(other, F_SETLK, &(struct flock){.l_type = F_WRLCK}));
    MUST(close(channel.reader));
    thread_join(sender);
    child_join(child_start(check_locked, other));
}

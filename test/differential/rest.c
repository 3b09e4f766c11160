/*
 * Finds when a step is over. A parent process looks for an instant at which every kernel thread is
 * asleep. On kernel threads that is enough, since a call wakes others before it returns. weft may
 * leave a wake-up to a timer of its own, so the director also waits for as many notes as the
 * followed run made, and until /proc shows each actor asleep. A lost wake-up is thus a hang.
 */
#include "differential.h"

#include <dirent.h>
#include <sys/prctl.h>

enum { RESTLESS = -1, PAUSE = MS / 50 };

static int observer;

/* Empty once the thread is gone. */
static const char *read_task(pid_t process, pid_t id, const char *name)
{
    static char text[16 * KIB];
    snprintf(text, sizeof text, "/proc/%d/task/%d/%s", process, id, name);
    int fd = open(text, O_RDONLY);
    long size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    CHECK(size >= 0 || errno == ENOENT || errno == ESRCH);
    text[size < 0 ? 0 : size] = 0;
    if (fd >= 0)
        close(fd);
    return text;
}

/* A number that grows whenever the thread goes to sleep. */
static long count_sleeps(pid_t process, pid_t id)
{
    const char *status = read_task(process, id, "status");
    return strstr(status, "\nState:\tS") ? id + field_of(status, "voluntary_ctxt_switches")
                                         : RESTLESS;
}

/* The state is S from before a wait's last check. This file waits until the thread has stopped. */
static long check_stopped(pid_t process, pid_t id)
{
    const char *call = read_task(process, id, "syscall");
    return *call && strcmp(call, "running\n") != 0 ? 0 : RESTLESS;
}

static long sum_over_kernel_threads(pid_t process, long (*measure)(pid_t process, pid_t id))
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *list = opendir(path);
    CHECK(list);
    long sum = 0;
    for (struct dirent *entry; sum != RESTLESS && (entry = readdir(list));) {
        pid_t id = strtol(entry->d_name, NULL, 10);
        long value = id ? measure(process, id) : 0;
        sum = value == RESTLESS ? RESTLESS : sum + value;
    }
    closedir(list);
    return sum;
}

/* If so, all were asleep at the end of the first pass. */
static bool is_asleep(pid_t process)
{
    long sleeps = sum_over_kernel_threads(process, count_sleeps);
    return sleeps != RESTLESS && sum_over_kernel_threads(process, check_stopped) != RESTLESS &&
           sum_over_kernel_threads(process, count_sleeps) == sleeps;
}

void rest_start(void)
{
    Channel channel = socket_channel();
    pid_t child = MUST(fork());
    if (!child) {
        MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
        close(channel.reader);
        observer = channel.writer;
        return;
    }
    close(channel.writer);
    for (char request; read(channel.reader, &request, 1) == 1;) {
        /* The director cannot answer, or end, unless it dies. */
        while (!is_asleep(child) && !poll(&(struct pollfd){channel.reader, POLLIN, 0}, 1, 0))
            nap(PAUSE);
        send(channel.reader, &request, 1, MSG_NOSIGNAL);
    }
    int status = child_status(child);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static long sum_over_actors(void)
{
    long sum = 0;
    if (transcript_lacks_notes())
        return RESTLESS;
    FOR_EACH_ACTOR (actor) {
        if (is_alive(actor)) {
            long sleeps = count_sleeps(getpid(), actor->id);
            if (sleeps == RESTLESS || actor->claims.is_brief)
                return RESTLESS;
            sum += sleeps;
        } else if (actor->id) {
            if (*read_task(getpid(), actor->id, "status"))
                return RESTLESS;
            actor->id = 0;
        }
    }
    return sum;
}

void rest_await(void)
{
    for (;;) {
        nap(PAUSE);
        long sleeps = sum_over_actors();
        if (sleeps == RESTLESS)
            continue;
        send_byte(observer, 0);
        receive_byte(observer);
        if (sum_over_actors() == sleeps)
            return;
    }
}

#include "common.h"

#include <dirent.h>
#include <stdarg.h>

/* NULL if the file cannot be read. The text lasts until the thread's next call. */
const char *read_text(const char *path_format, ...)
{
    static __thread char *text;
    static __thread size_t capacity;
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    FILE *file = fopen(path, "r");
    if (!file)
        return NULL;
    long length = getdelim(&text, &capacity, '\0', file);
    fclose(file);
    return length < 0 ? NULL : text;
}

/* The number after "name:" at the start of a line. */
long field_of(const char *text, const char *name)
{
    char label[64];
    int length = snprintf(label, sizeof label, "\n%s:", name);
    const char *line = text ? strstr(text, label) : NULL;
    if (!line)
        FAIL("no field is named %s", name);
    return strtol(line + length, NULL, 10);
}

long own_status(const char *name)
{
    return field_of(read_text("/proc/self/status"), name);
}

void await_asleep(pid_t thread)
{
    AWAIT(strstr(read_text("/proc/self/task/%d/status", thread), "\nState:\tS"));
}

/* Only another process sees them. */
long count_kernel_threads(void)
{
    long *shared = shared_memory(sizeof *shared);
    pid_t child = MUST(fork());
    if (!child) {
        *shared = field_of(read_text("/proc/%d/status", getppid()), "Threads");
        _exit(0);
    }
    child_join(child);
    long count = *shared;
    munmap(shared, sizeof *shared);
    return count;
}

/* For use while MANY threads wait. The margin is for Ms that a loaded machine stalls in calls. */
void check_few_kernel_threads(void)
{
    if (under_weft())
        CHECK_LT(count_kernel_threads(), MANY / 8);
    else
        CHECK_GE(count_kernel_threads(), MANY);
}

long sum_over_tasks(pid_t process, long (*measure)(const char *status))
{
    char path[32];
    long sum = 0;

    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *tasks = opendir(path);
    CHECK(tasks);
    for (struct dirent *task; (task = readdir(tasks));) {
        if (task->d_name[0] == '.')
            continue;
        const char *status = read_text("%s/%s/status", path, task->d_name);
        if (status)
            sum += measure(status);
    }
    closedir(tasks);
    return sum;
}

static _Atomic pid_t caller_id;

void announce_call(void)
{
    for (caller_id = gettid(); caller_id;)
        continue;
}

static long count_sleeps(pid_t id)
{
    return field_of(read_text("/proc/self/task/%d/status", id), "voluntary_ctxt_switches");
}

pthread_t start_blocked(Body *body, long argument)
{
    pthread_t caller = thread_start(body, argument);
    AWAIT(caller_id);
    long sleeps = count_sleeps(caller_id);
    pid_t id = atomic_exchange(&caller_id, 0);
    AWAIT(count_sleeps(id) > sleeps);
    await_asleep(id);
    return caller;
}

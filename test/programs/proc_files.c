/* /proc, seen from inside, shows the program's threads by any path or descriptor. */
#include "support/common.h"

#include "support/filter.h"

#include <dirent.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>

static _Atomic pid_t needle_id;
static sem_t release;

static void be_needle(long unused UNUSED)
{
    MUST(prctl(PR_SET_NAME, "needle"));
    needle_id = gettid();
    semaphore_take(&release);
}

static pthread_t needle_start(void)
{
    sem_init(&release, 0, 0);
    pthread_t thread = thread_start(be_needle, 0);
    AWAIT(needle_id);
    return thread;
}

static void needle_stop(pthread_t thread)
{
    sem_post(&release);
    thread_join(thread);
    AWAIT(tgkill(getpid(), needle_id, 0));
}

static const char *reread(int fd)
{
    static __thread char text[4 * KIB];
    text[MUST(pread(fd, text, sizeof text - 1, 0))] = 0;
    return text;
}

/* `format` has the needle's id in it once, at most. */
static int open_needle(int directory, const char *format)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, format, needle_id);
    return MUST(openat(directory, path, O_RDONLY));
}

static void check_needle(int directory, const char *format)
{
    int fd = open_needle(directory, format);
    if (strcmp(reread(fd), "needle\n") != 0)
        FAIL("%s has %s", format, reread(fd));
    close(fd);
}

/* Counted from 1. The names here have no spaces. */
static long stat_field(const char *text, int field)
{
    while (--field)
        text = strchr(text, ' ') + 1;
    return strtol(text, NULL, 10);
}

CASE(thread_is_found_by_any_path)
{
    int proc = MUST(open("/proc", O_PATH)), early = MUST(open("/proc/self/task", O_RDONLY));
    pthread_t thread = needle_start();
    check_needle(proc, "self/task/%d/comm");
    check_needle(proc, "%d/comm");
    check_needle(early, "%d/comm");
    check_needle(AT_FDCWD, "//proc/./self/../self/task//%d/fd/../comm");
    check_needle(AT_FDCWD, "/proc/self/root/proc/thread-self/../%d/comm");
    int directory = open_needle(proc, "self/task/%d/");
    check_needle(directory, "comm");
    check_needle(MUST(dup(directory)), "./comm");
    MUST(chdir("/proc/self/task"));
    check_needle(AT_FDCWD, "%d/comm");
    char name[16];
    snprintf(name, sizeof name, "%d", needle_id);
    MUST(chdir(name));
    check_needle(AT_FDCWD, "comm");
    needle_stop(thread);
    CHECK_EQ(openat(directory, "comm", O_RDONLY), -1);
}

static long count_needles(int fd)
{
    long count = 0;
    DIR *tasks = fdopendir(fd);
    CHECK(tasks);
    for (struct dirent *task; (task = readdir(tasks));) {
        pid_t id = (pid_t)strtol(task->d_name, NULL, 10);
        CHECK(!id || id == getpid() || id == needle_id);
        count += id == needle_id;
    }
    closedir(tasks);
    return count;
}

CASE(threads_are_listed_through_any_descriptor)
{
    int self = MUST(open("/proc/self", O_PATH)), early = MUST(openat(self, "task", O_RDONLY));
    pthread_t thread = needle_start();
    CHECK_EQ(count_needles(MUST(openat(early, ".", O_RDONLY))), 1);
    CHECK_EQ(count_needles(MUST(fcntl(early, F_DUPFD, 100))), 1);
    CHECK_EQ(count_needles(MUST(openat(self, "task/", O_RDONLY))), 1);
    CHECK_EQ(count_needles(open_needle(self, "task/%d/..")), 1);
    needle_stop(thread);
}

static void check_count(int status, int tasks, long count)
{
    struct stat plain;
    struct statx extended;
    CHECK_EQ(field_of(reread(status), "Threads"), count);
    CHECK_EQ(field_of(read_text("/proc/thread-self/status"), "Threads"), count);
    CHECK_EQ(stat_field(read_text("/proc/%d/stat", getpid()), 20), count);
    MUST(stat("/proc/self/task/", &plain));
    CHECK_EQ(plain.st_nlink, count + 2);
    MUST(fstat(tasks, &plain));
    CHECK_EQ(plain.st_nlink, count + 2);
    MUST(statx(AT_FDCWD, "/proc/self/task", 0, STATX_NLINK, &extended));
    CHECK_EQ(extended.stx_nlink, count + 2);
}

CASE(threads_are_counted)
{
    int status = MUST(open("/proc/self/status", O_RDONLY));
    int tasks = MUST(open("/proc/self/task", O_RDONLY));
    pthread_t thread = needle_start();
    check_count(status, tasks, 2);
    needle_stop(thread);
    AWAIT(own_status("Threads") == 1);
    check_count(status, tasks, 1);
}

static void watch_own_time(long unused UNUSED)
{
    int fd = MUST(open("/proc/thread-self/stat", O_RDONLY));
    CHECK_EQ(stat_field(reread(fd), 1), gettid());
    burn(60 * MS);
    CHECK_GE(stat_field(reread(fd), 14) + stat_field(reread(fd), 15), 3);
    CHECK_GE(strtol(read_text("/proc/thread-self/schedstat"), NULL, 10), 30 * MS);
}

CASE(file_is_fresh_at_each_read)
{
    thread_run(watch_own_time, 0);
    pthread_t thread = needle_start();
    int fd = open_needle(AT_FDCWD, "/proc/self/task/%d/comm");
    CHECK_EQ(pthread_setname_np(thread, "pin"), 0);
    CHECK_EQ(strcmp(reread(fd), "pin\n"), 0);
    CHECK_EQ(strcmp(reread(MUST(reopen(fd, O_RDONLY))), "pin\n"), 0);
    CHECK_ERRNO(write(fd, "x", 1), EBADF);
    needle_stop(thread);
    AWAIT(own_status("Threads") == 1);
    CHECK_ERRNO(pread(fd, &(char){0}, 1, 0), ESRCH);
}

CASE(file_read_in_pieces_shows_one_moment)
{
    char start[3], end[8] = "";
    pthread_t thread = needle_start();
    int fd = open_needle(AT_FDCWD, "/proc/self/task/%d/comm");
    CHECK_EQ(read(fd, start, sizeof start), sizeof start);
    CHECK_EQ(pthread_setname_np(thread, "another name"), 0);
    CHECK_EQ(readv(fd, (struct iovec[]){{end, 1}, {end + 1, 6}}, 2), 4);
    CHECK_EQ(strcmp(end, "dle\n"), 0);
    CHECK_EQ(read(fd, start, 1), 0);
    MUST(lseek(fd, 0, SEEK_SET));
    CHECK(read(fd, start, 1) == 1 && start[0] == 'a');
    needle_stop(thread);
}

CASE(number_of_a_closed_file_serves_another)
{
    pthread_t thread = needle_start();
    int fd = open_needle(AT_FDCWD, "/proc/self/task/%d/comm");
    Channel channel = pipe_channel();
    MUST(dup2(channel.reader, fd));
    send_byte(channel.writer, 'x');
    CHECK_EQ(receive_byte(fd), 'x');
    needle_stop(thread);
}

CASE(status_shows_the_signals_of_the_program)
{
    char before[256];
    handle(SIGUSR1, do_nothing, 0);
    block(SIGSEGV);
    MUST(kill(getpid(), SIGSEGV));
    snprintf(before, sizeof before, "%s", strstr(read_text("/proc/self/status"), "SigPnd"));
    *strstr(before, "SigCgt") = 0;
    make_first_thread();
    const char *status = read_text("/proc/self/status");
    CHECK_EQ(field_of(status, "SigPnd"), 0);
    CHECK(strstr(status, strstr(before, "ShdPnd")));
    CHECK_EQ(strtoul(strstr(status, "SigCgt:") + 7, NULL, 16) & INT32_MAX, 1 << (SIGUSR1 - 1));
}

static void rename_needle(long thread)
{
    char name[16];
    CHECK_EQ(pthread_setname_np((pthread_t)thread, "renamed"), 0);
    CHECK_EQ(pthread_getname_np((pthread_t)thread, name, sizeof name), 0);
    CHECK_EQ(strcmp(name, "renamed"), 0);
    CHECK_EQ(pthread_setname_np((pthread_t)thread, "needle"), 0);
}

static void rename_under_filter(long thread)
{
    filter_install((Rule){.number = SYS_fstatfs, .verdict = SECCOMP_RET_KILL_PROCESS}, 0);
    rename_needle(thread);
}

static void rename_with_own_descriptors(long thread)
{
    MUST(unshare(CLONE_FILES));
    rename_needle(thread);
}

CASE(thread_is_named_from_a_sandbox)
{
    struct rlimit limit;
    pthread_t thread = needle_start();
    thread_run(rename_under_filter, (long)thread);
    thread_run(rename_with_own_descriptors, (long)thread);
    MUST(getrlimit(RLIMIT_FSIZE, &limit));
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, limit.rlim_max}));
    rename_needle((long)thread);
    MUST(setrlimit(RLIMIT_FSIZE, &limit));
    needle_stop(thread);
}

static void find_own_link_and_child(long proc)
{
    char link[64] = "", expected[64];
    MUST(readlinkat((int)proc, "thread-self", link, sizeof link - 1));
    snprintf(expected, sizeof expected, "%d/task/%d", getpid(), gettid());
    CHECK_EQ(strcmp(link, expected), 0);
    require(access("/proc/thread-self/children", R_OK) == 0, "lists of children");
    pid_t child = child_start(nap, 0);
    CHECK_EQ(strtol(read_text("/proc/thread-self/children"), NULL, 10), child);
    child_join(child);
}

CASE(thread_finds_its_link_and_its_children)
{
    thread_run(find_own_link_and_child, MUST(open("/proc", O_PATH)));
}

static sem_t may_end;

static void bind_self_and_wait(long index UNUSED)
{
    MUST(prctl(PR_MCE_KILL, PR_MCE_KILL_SET, PR_MCE_KILL_EARLY, 0, 0));
    semaphore_take(&may_end);
}

CASE(name_sticks_while_its_thread_becomes_bound)
{
    sem_init(&may_end, false, 0);
    for (int i = 0; i < MANY; i++) {
        char name[16];
        pthread_t thread = thread_start(bind_self_and_wait, 0);
        CHECK_EQ(pthread_setname_np(thread, "named"), 0);
        CHECK_EQ(pthread_getname_np(thread, name, sizeof name), 0);
        CHECK(strcmp(name, "named") == 0);
        sem_post(&may_end);
        thread_join(thread);
    }
}

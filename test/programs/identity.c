/* A thread's id and name, and the calls and files that take them. */
#include "support/common.h"

#include <dirent.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/uio.h>

static pid_t ids[MANY];
static pthread_barrier_t barrier;

static void keep_id_until_released(long index)
{
    ids[index] = gettid();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    CHECK_EQ(gettid(), ids[index]);
    CHECK_EQ(inline_call(SYS_gettid, 0, 0, 0, 0), ids[index]);
}

static Crowd gather(long count)
{
    pthread_barrier_init(&barrier, NULL, count + 1);
    Crowd crowd = crowd_start(count, keep_id_until_released);
    pthread_barrier_wait(&barrier);
    return crowd;
}

static void release(Crowd crowd)
{
    pthread_barrier_wait(&barrier);
    crowd_join(crowd);
}

CASE(ids_are_distinct_and_stable)
{
    release(gather(MANY));
    CHECK_EQ(gettid(), getpid());
    for (int i = 0; i < MANY; i++)
        for (int j = 0; j < i; j++)
            CHECK(ids[i] != ids[j]);
}

enum { PROCESSES = 4 };

static struct {
    pid_t ids[PROCESSES * SEVERAL];
    atomic_int count, arrived;
} * census;

static void enter_census(long index UNUSED)
{
    census->ids[census->count++] = gettid();
    census->arrived++;
    AWAIT(census->arrived == COUNT_OF(census->ids));
}

static void enter_several(long unused UNUSED)
{
    crowd_run(SEVERAL, enter_census);
}

CASE(ids_are_distinct_between_processes)
{
    pid_t children[PROCESSES - 1];
    census = shared_memory(sizeof *census);
    make_first_thread();
    for (int i = 0; i < COUNT_OF(children); i++)
        children[i] = child_start(enter_several, 0);
    enter_several(0);
    for (int i = 0; i < COUNT_OF(children); i++)
        child_join(children[i]);
    for (int i = 0; i < COUNT_OF(census->ids); i++)
        for (int j = 0; j < i; j++)
            CHECK(census->ids[i] != census->ids[j]);
}

static void note_id(long index)
{
    ids[index] = gettid();
}

/* A block has 32,768 ids, from 2^22 on. Another claimant holds all but the 100th. */
static void take_id_from_the_one_free_block(long unused UNUSED)
{
    enum { FIRST_ID = 1 << 22, BLOCK_IDS = 1 << 15, FREE_BLOCK = 100 };
    int fd = MUST(open("/proc/self/ns/pid", O_RDONLY));
    MUST(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK, .l_len = FREE_BLOCK}));
    MUST(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK, .l_start = FREE_BLOCK + 1}));
    thread_run(note_id, 0);
    CHECK_EQ((ids[0] - FIRST_ID) / BLOCK_IDS, FREE_BLOCK);
}

WEFT_CASE(ids_avoid_the_blocks_of_other_processes)
{
    make_first_thread();
    require(unshare(CLONE_NEWPID) == 0, "a pid namespace");
    child_join(child_start(take_id_from_the_one_free_block, 0));
}

WEFT_CASE(id_is_slow_to_come_round_and_skips_a_live_thread)
{
    Crowd crowd = gather(1);
    thread_run(note_id, 1);
    for (int lives = 0; lives < 40000; lives++) {
        thread_run(note_id, 2);
        CHECK(ids[2] != ids[0] && (ids[2] != ids[1] || lives > 32000));
    }
    release(crowd);
}

CASE(calls_take_an_id_until_its_thread_ends)
{
    cpu_set_t own, other;
    void *head;
    Crowd crowd = gather(1);
    MUST(tgkill(getpid(), ids[0], 0));
    MUST(syscall(SYS_tkill, ids[0], 0));
    MUST(kill(ids[0], 0));
    CHECK_ERRNO(tgkill(getpid(), ids[0], 1000), EINVAL);
    CHECK_ERRNO(tgkill(getppid(), ids[0], 0), ESRCH);
    MUST(sched_getaffinity(0, sizeof own, &own));
    MUST(sched_getaffinity(ids[0], sizeof other, &other));
    CHECK(CPU_EQUAL(&own, &other));
    CHECK_EQ(sched_getscheduler(ids[0]), sched_getscheduler(0));
    CHECK_EQ(getpriority(PRIO_PROCESS, ids[0]), getpriority(PRIO_PROCESS, 0));
    CHECK_EQ(getpgid(ids[0]), getpgid(0));
    MUST(syscall(SYS_get_robust_list, ids[0], &head, &(size_t){0}));
    CHECK_LT((uintptr_t)head - (uintptr_t)crowd.threads[0], PAGE); /* in its descriptor */
    release(crowd);

    AWAIT(tgkill(getpid(), ids[0], 0) == -1);
    CHECK_EQ(errno, ESRCH);
    CHECK_ERRNO(sched_getscheduler(ids[0]), ESRCH);
    CHECK(!read_text("/proc/self/task/%d/comm", ids[0]));
}

static void check_own_name(const char *expected)
{
    char name[16];
    MUST(prctl(PR_GET_NAME, name));
    CHECK(strcmp(name, expected) == 0);
}

static void check_inherited_name(long expected)
{
    check_own_name((const char *)expected);
}

static void keep_own_name(long index)
{
    char name[16];
    check_own_name("identity");
    snprintf(name, sizeof name, "worker %ld", index);
    CHECK_EQ(pthread_setname_np(pthread_self(), name), 0);
    thread_run(check_inherited_name, (long)name);
    reschedule();
    check_own_name(name);
    MUST(prctl(PR_SET_NAME, "more than fifteen bytes"));
    check_own_name("more than fifte");
}

CASE(name_is_inherited_and_then_private)
{
    crowd_run(SEVERAL, keep_own_name);
    check_own_name("identity");
    CHECK(strcmp(read_text("/proc/self/comm"), "identity\n") == 0);
}

static void await_new_name(long index UNUSED)
{
    pthread_barrier_wait(&barrier);
    check_own_name("given");
}

CASE(one_thread_may_name_another)
{
    char name[16];
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread = thread_start(await_new_name, 0);
    CHECK_EQ(pthread_setname_np(thread, "given"), 0);
    CHECK_EQ(pthread_getname_np(thread, name, sizeof name), 0);
    CHECK(strcmp(name, "given") == 0);
    pthread_barrier_wait(&barrier);
    thread_join(thread);
    CHECK_EQ(pthread_setname_np(pthread_self(), "first"), 0);
    CHECK(strcmp(read_text("/proc/self/comm"), "first\n") == 0);
}

static void read_own_files(long index UNUSED)
{
    MUST(prctl(PR_SET_NAME, "reader"));
    CHECK(strcmp(read_text("/proc/self/task/%d/comm", gettid()), "reader\n") == 0);
    CHECK(strcmp(read_text("/proc/%d/task/%d/comm", getpid(), gettid()), "reader\n") == 0);
    CHECK(strcmp(read_text("/proc/thread-self/comm"), "reader\n") == 0);
    CHECK_EQ(field_of(read_text("/proc/self/task/%d/status", gettid()), "Tgid"), getpid());
}

CASE(thread_finds_its_files_in_proc)
{
    crowd_run(SEVERAL, read_own_files);
}

static void check_own_numbers(long index UNUSED)
{
    CHECK_EQ(field_of(read_text("/proc/self/task/%d/status", gettid()), "Pid"), gettid());
    CHECK_EQ(strtol(read_text("/proc/self/task/%d/stat", gettid()), NULL, 10), gettid());
}

CASE(files_in_proc_give_the_thread_its_own_id)
{
    thread_run(check_own_numbers, 0);
}

CASE(proc_lists_every_thread)
{
    int listed = 0;
    Crowd crowd = gather(SEVERAL);
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    for (struct dirent *task; (task = readdir(tasks));)
        for (int i = 0; i < SEVERAL; i++)
            listed += strtol(task->d_name, NULL, 10) == ids[i];
    closedir(tasks);
    CHECK_EQ(listed, SEVERAL);
    release(crowd);
}

static void check_cpu_is_allowed(long index UNUSED)
{
    cpu_set_t allowed;
    MUST(sched_getaffinity(0, sizeof allowed, &allowed));
    for (int round = 0; round < 20; round++) {
        int cpu = MUST(sched_getcpu());
        CHECK(CPU_ISSET(cpu, &allowed));
        reschedule();
    }
}

CASE(sched_getcpu_names_an_allowed_cpu)
{
    crowd_run(SEVERAL, check_cpu_is_allowed);
    check_cpu_is_allowed(0);
}

static void rename_by_writev(long index UNUSED)
{
    char name[16];
    int fd = MUST(open("/proc/thread-self/comm", O_RDWR));
    CHECK_EQ(writev(fd, &(struct iovec){"vector", 6}, 1), 6);
    MUST(prctl(PR_GET_NAME, name));
    CHECK_EQ(strcmp(name, "vector"), 0);
}

CASE(writev_to_comm_names_the_thread)
{
    thread_run(rename_by_writev, 0);
}

static void check_processor(long unused UNUSED)
{
    cpu_set_t allowed;
    MUST(sched_getaffinity(0, sizeof allowed, &allowed));
    CHECK(CPU_ISSET(MUST(sched_getcpu()), &allowed));
    for (int processor = 0; processor < CPU_SETSIZE; processor++) {
        cpu_set_t one = {0};
        CPU_SET(processor, &one);
        if (!CPU_ISSET(processor, &allowed))
            continue;
        MUST(sched_setaffinity(0, sizeof one, &one));
        CHECK_EQ(sched_getcpu(), processor);
    }
}

CASE(knows_its_processor)
{
    child_join(child_start(check_processor, 0));
    crowd_run(SEVERAL, check_processor);
}

/* Very many threads, and what happens when there can be no more. */
#include "support/common.h"

#include <malloc.h>
#include <sys/file.h>
#include <sys/resource.h>

static pthread_barrier_t barrier;
static atomic_long arrived;

static void wait_at_the_barrier(long index UNUSED)
{
    arrived++;
    pthread_barrier_wait(&barrier);
}

/* Before Linux 6.13 each guarded stack costs two mappings, as it does on kernel threads. */
static long stacks_that_fit(void)
{
    enum { GUARD_INSTALL = 102, OTHER_MAPPINGS = 2000 };
    void *page = MUST(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (madvise(page, PAGE, GUARD_INSTALL) == 0)
        return LONG_MAX;
    return (strtol(read_text("/proc/sys/vm/max_map_count"), NULL, 10) - OTHER_MAPPINGS) / 2;
}

WEFT_CASE(hundred_thousand_threads_park)
{
    long count = stacks_that_fit() < 100000 ? stacks_that_fit() : 100000;
    pthread_barrier_init(&barrier, NULL, count + 1);
    Crowd crowd = crowd_start(count, wait_at_the_barrier);
    AWAIT(arrived == count);
    check_few_kernel_threads();
    pthread_barrier_wait(&barrier);
    crowd_join(crowd);
}

enum { SCATTERED = 150000 };
static sem_t releases[SCATTERED];

static void await_release(long index)
{
    semaphore_take(&releases[index]);
}

static void join_every_other(pthread_t *threads, long first, long count)
{
    for (long i = first; i < count; i += 2) {
        sem_post(&releases[i]);
        thread_join(threads[i]);
    }
}

WEFT_CASE(scattered_joins_leave_the_program_its_mappings)
{
    static pthread_t threads[SCATTERED];
    long count = stacks_that_fit() < SCATTERED ? stacks_that_fit() / 2 : SCATTERED;
    pthread_attr_t small;
    mallopt(M_ARENA_MAX, 1); /* Each other arena would keep 64 MiB of address space. */
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 2 * LARGEST_PAGE);
    make_first_thread();
    long before = own_status("VmSize") * KIB;
    for (long i = 0; i < count; i++)
        threads[i] = thread_start_with(&small, await_release, i);
    join_every_other(threads, 0, count);
    for (int i = 0; i < 1000; i++)
        shared_memory(PAGE);
    for (long i = 0; i < count / 4; i += 2)
        threads[i] = thread_start_with(&small, await_release, i);
    join_every_other(threads, 1, count);
    join_every_other(threads, 0, count / 4);
    AWAIT(own_status("VmSize") * KIB - before < count * 2 * LARGEST_PAGE / 4);
}

CASE(dead_threads_leave_nothing)
{
    make_first_thread();
    long before = own_status("VmRSS");
    for (int i = 0; i < 100; i++) {
        pthread_barrier_init(&barrier, NULL, 100);
        crowd_run(100, wait_at_the_barrier);
    }
    CHECK_LT((own_status("VmRSS") - before) * KIB, 8 * MIB);
}

static void use_stack_and_wait(long index)
{
    volatile char used[256 * KIB];
    for (long i = 0; i < COUNT_OF(used); i += PAGE)
        used[i] = 1;
    wait_at_the_barrier(index);
}

CASE(memory_returns_after_a_burst)
{
    enum { BURST = 1000 };
    pthread_barrier_init(&barrier, NULL, BURST + 1);
    Crowd crowd = crowd_start(BURST, use_stack_and_wait);
    AWAIT(arrived == BURST);
    long peak = own_status("VmRSS");
    pthread_barrier_wait(&barrier);
    crowd_join(crowd);
    AWAIT(own_status("VmRSS") < peak / 3);
}

static void *await_post(void *semaphore)
{
    MUST(sem_wait(semaphore));
    return NULL;
}

static void use_up_address_space(long spare)
{
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_AS, &limit));
    limit.rlim_cur = own_status("VmSize") * KIB + spare;
    MUST(setrlimit(RLIMIT_AS, &limit));
}

CASE(no_address_space_means_eagain)
{
    static pthread_t threads[100000];
    struct rlimit original;
    sem_t release;
    long count = 0;
    int error;

    sem_init(&release, 0, 0);
    make_first_thread();
    MUST(getrlimit(RLIMIT_AS, &original));
    use_up_address_space(100 * MIB);
    while (!(error = pthread_create(&threads[count], NULL, await_post, &release)))
        CHECK_LT(++count, COUNT_OF(threads));
    CHECK_EQ(error, EAGAIN);

    for (long i = 0; i < count; i++)
        sem_post(&release);
    for (long i = 0; i < count; i++)
        thread_join(threads[i]);
    MUST(setrlimit(RLIMIT_AS, &original));
    make_first_thread();
}

/* That many threads use up what weft maps for itself at its start. */
static Crowd start_large_crowd(void)
{
    enum { LARGE = 5000 };
    pthread_barrier_init(&barrier, NULL, LARGE + 1);
    Crowd crowd = crowd_start(LARGE, wait_at_the_barrier);
    AWAIT(arrived == LARGE);
    return crowd;
}

CASE(signals_and_timers_need_no_address_space)
{
    timer_t timer;
    block(SIGRTMIN);
    Crowd crowd = start_large_crowd();
    use_up_address_space(0);
    CHECK_EQ(pthread_kill(pthread_self(), SIGRTMIN), 0);
    CHECK_EQ(accept_signal(SIGRTMIN).si_pid, getpid());
    MUST(timer_create(CLOCK_MONOTONIC, NULL, &timer));
    pthread_barrier_wait(&barrier);
    crowd_join(crowd);
}

CASE(shared_mapping_may_take_the_last_address_space)
{
    Crowd crowd = start_large_crowd();
    use_up_address_space(PAGE);
    shared_memory(PAGE);
    pthread_barrier_wait(&barrier);
    crowd_join(crowd);
}

static Channel lifeline;

static void exit_a_while_after_the_word(long index)
{
    receive_byte(lifeline.reader);
    nap(index * 2 * MS);
}

static void reap_a_child(long index UNUSED)
{
    pthread_barrier_wait(&barrier);
    send_byte(lifeline.writer, 'x');
    CHECK_GE(wait(NULL), 1);
}

CASE(blocking_calls_finish_when_no_kernel_thread_can_be_made)
{
    enum { CALLERS = 4 * SEVERAL };
    lifeline = pipe_channel();
    drop_root(); /* which the limit does not bind */
    for (int i = 0; i < CALLERS; i++)
        child_start(exit_a_while_after_the_word, i);
    pthread_barrier_init(&barrier, NULL, CALLERS + 1);
    Crowd crowd = crowd_start(CALLERS, reap_a_child);
    MUST(setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}));
    pthread_barrier_wait(&barrier);
    crowd_join(crowd);
}

static atomic_bool done;

static void spin_until_done(long index UNUSED)
{
    pthread_barrier_wait(&barrier);
    while (!done)
        continue;
}

static void write_after_the_word(long word)
{
    receive_byte((int)word);
    nap(50 * MS);
    send_byte(lifeline.writer, 'x');
}

CASE(spinners_stop_nobody_when_no_kernel_thread_can_be_made)
{
    Channel word = pipe_channel();
    lifeline = socket_channel();
    drop_root();
    pid_t writer = child_start(write_after_the_word, word.reader);
    pthread_barrier_init(&barrier, NULL, 3 * SEVERAL + 1);
    Crowd crowd = crowd_start(3L * SEVERAL, spin_until_done);
    MUST(setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}));
    pthread_barrier_wait(&barrier);
    send_byte(word.writer, 'x');
    CHECK_EQ(receive_byte(lifeline.reader), 'x');
    nap(MS);
    done = true;
    crowd_join(crowd);
    child_join(writer);
}

static sem_t *shared;

static void wait_in_the_kernel(long index UNUSED)
{
    pthread_barrier_wait(&barrier);
    MUST(sem_wait(shared));
}

/* The waiters take back every M that is recalled, and the first thread is among the heavy ones. */
CASE(thread_computes_beside_more_waiters_than_kernel_threads)
{
    sem_init(shared = shared_memory(sizeof *shared), true, 0);
    drop_root();
    pthread_barrier_init(&barrier, NULL, MANY + 1);
    Crowd crowd = crowd_start(MANY, wait_in_the_kernel);
    MUST(setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}));
    pthread_barrier_wait(&barrier);
    burn(30 * MS);
    for (long i = 0; i < MANY; i++)
        sem_post(shared);
    crowd_join(crowd);
}

enum { BLOCKERS = 4 * SEVERAL };
static int blocked_on[BLOCKERS];

static void read_or_lock(long index)
{
    pthread_barrier_wait(&barrier);
    arrived++;
    if (index % 2)
        CHECK_EQ(receive_byte(blocked_on[index]), 'x');
    else
        MUST(flock(blocked_on[index], LOCK_SH));
}

/* The calls take turns on the few kernel threads, so each is made many times over. */
CASE(blocked_calls_keep_their_files_when_no_kernel_thread_can_be_made)
{
    int writers[BLOCKERS], witnesses[BLOCKERS], locked = file_open(0), other = file_open(1);
    MUST(flock(locked, LOCK_EX));
    for (int i = 0; i < BLOCKERS; i++) {
        Channel terminal = terminal_channel();
        blocked_on[i] = i % 2 ? terminal.reader : MUST(reopen(locked, O_RDWR));
        writers[i] = terminal.writer;
        witnesses[i] = MUST(dup(blocked_on[i]));
    }
    drop_root();
    pthread_barrier_init(&barrier, NULL, BLOCKERS + 1);
    Crowd crowd = crowd_start(BLOCKERS, read_or_lock);
    MUST(setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}));
    pthread_barrier_wait(&barrier);
    AWAIT(arrived == BLOCKERS);
    nap(100 * MS);
    for (int i = 0; i < BLOCKERS; i++)
        MUST(dup2(other, blocked_on[i]));
    nap(100 * MS);
    MUST(flock(locked, LOCK_UN));
    for (int i = 1; i < BLOCKERS; i += 2)
        CHECK_EQ(write(writers[i], "x\n", 2), 2);
    crowd_join(crowd);
    for (int i = 0; i < BLOCKERS; i += 2) {
        CHECK_ERRNO(flock(locked, LOCK_EX | LOCK_NB), EWOULDBLOCK);
        MUST(flock(witnesses[i], LOCK_UN));
    }
}

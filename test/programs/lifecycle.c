/* How threads end, and how the process ends with them. */
#include "support/common.h"

static pthread_t main_thread;
static atomic_bool finished;

static void check_finished(void)
{
    CHECK(finished);
}

static void outlive_main(long index UNUSED)
{
    CHECK(thread_join(main_thread) == &finished);
    handle(SIGUSR1, do_nothing, 0);
    block(SIGUSR1);
    MUST(kill(getpid(), SIGUSR1));
    sigset_t set = set_of(SIGUSR1);
    CHECK_EQ(sigwaitinfo(&set, NULL), SIGUSR1);
    child_join(child_start(nap, MS));
    crowd_run(SEVERAL, nap);
    finished = true;
}

CASE(process_works_on_after_main_exits)
{
    main_thread = pthread_self();
    atexit(check_finished);
    thread_start(outlive_main, 0);
    pthread_exit(&finished);
}

static void exit_process(long status)
{
    settle();
    exit((int)status);
}

static void exit_while_others_are_stuck(long status)
{
    spinners_start(SEVERAL);
    thread_start(exit_process, status);
    reopen(fifo_create(), O_RDONLY);
    FAIL("the FIFO opened");
}

CASE(exit_from_any_thread_ends_all)
{
    CHECK_EQ(child_status(child_start(exit_while_others_are_stuck, 7)), W_EXITCODE(7, 0));
    exit_while_others_are_stuck(0);
}

static void exit_raw(long status)
{
    syscall(SYS_exit, status);
}

static void exit_raw_everywhere(long status)
{
    thread_join(thread_start(exit_raw, 1));
    exit_raw(status);
}

CASE(raw_exit_ends_one_thread_and_the_last_ends_the_process)
{
    make_first_thread();
    CHECK_EQ(child_status(child_start(exit_raw_everywhere, 9)), W_EXITCODE(9, 0));
}

static sem_t semaphore;

static void await_post(long index UNUSED)
{
    MUST(sem_wait(&semaphore));
}

CASE(join_may_try_or_time_out)
{
    sem_init(&semaphore, 0, 0);
    pthread_t thread = thread_start(await_post, 0);
    struct timespec deadline = deadline_in(CLOCK_REALTIME, 5 * MS);
    CHECK_EQ(pthread_tryjoin_np(thread, NULL), EBUSY);
    CHECK_EQ(pthread_timedjoin_np(thread, NULL, &deadline), ETIMEDOUT);
    check_reached(CLOCK_REALTIME, deadline);
    sem_post(&semaphore);
    AWAIT(pthread_tryjoin_np(thread, NULL) == 0);
}

static void check_stack_stays_mine(long mark)
{
    volatile long marks[256];
    for (long i = 0; i < COUNT_OF(marks); i++)
        marks[i] = mark;
    sched_yield();
    for (long i = 0; i < COUNT_OF(marks); i++)
        CHECK_EQ(marks[i], mark);
    sem_post(&semaphore);
}

/* glibc reuses a detached thread's stack as soon as its id is cleared. */
CASE(detached_threads_leave_their_stacks_first)
{
    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    sem_init(&semaphore, 0, 50);
    for (long i = 0; i < 5000; i++) {
        await_post(i);
        thread_start_with(&detached, check_stack_stays_mine, i);
    }
    for (long i = 0; i < 50; i++)
        await_post(i);
}

static void *exit_inline(void *unused UNUSED)
{
    FAIL("exit returned %ld", inline_call(SYS_exit, 0, 0, 0, 0));
}

/* Not thread_start: a thread that skips glibc's clean-up would leak its malloc cache. */
static void exit_inline_often(long times)
{
    for (pthread_t thread; times > 0; times--) {
        CHECK_EQ(pthread_create(&thread, NULL, exit_inline, NULL), 0);
        thread_join(thread);
    }
}

CASE(exit_by_an_inline_call_leaks_no_memory)
{
    enum { EXITS = 4000 };
    exit_inline_often(MANY);
    long kib_before = own_status("RssAnon");
    exit_inline_often(EXITS);
    CHECK_LT(own_status("RssAnon") - kib_before, EXITS / 4);
}

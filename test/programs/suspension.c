/* Stopping the world with signals, as a garbage collector does. */
#include "support/common.h"

enum { SUSPEND = SIGPWR, RESUME = SIGXCPU, ROUNDS = 20 };
static sem_t acknowledged;
static atomic_bool stopped, done;
static atomic_long progress, arrived;
static __thread uintptr_t stack_low;
static __thread size_t stack_size;

static void suspend(int signal UNUSED, siginfo_t *info UNUSED, void *context)
{
    int saved_errno = errno;
    sigset_t all_but_resume;
    sigfillset(&all_but_resume);
    sigdelset(&all_but_resume, RESUME);
    /* A collector scans from here to the top of the stack. */
    CHECK(context_sp(context) - stack_low < stack_size);
    CHECK((uintptr_t)context - stack_low < stack_size);
    sem_post(&acknowledged);
    while (stopped)
        sigsuspend(&all_but_resume);
    sem_post(&acknowledged);
    errno = saved_errno;
}

static void mutate(long index)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    Channel quiet = socket_channel();
    pthread_attr_t attributes;
    CHECK_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    pthread_attr_getstack(&attributes, (void **)&stack_low, &stack_size);
    for (arrived++; !done; progress++) {
        if (index == 1) {
            getppid();
        } else if (index == 2) {
            poll(&(struct pollfd){.fd = quiet.reader, .events = POLLIN}, 1, 10);
        } else if (index > 2) {
            pthread_mutex_lock(&mutex);
            sched_yield();
            pthread_mutex_unlock(&mutex);
        }
    }
}

static void signal_all(Crowd crowd, int signal)
{
    for (long i = 0; i < crowd.size; i++)
        CHECK_EQ(pthread_kill(crowd.threads[i], signal), 0);
    for (long i = 0; i < crowd.size; i++)
        MUST(sem_wait(&acknowledged));
}

CASE(world_stops_whatever_its_threads_are_doing)
{
    sem_init(&acknowledged, 0, 0);
    handle(SUSPEND, suspend, SA_RESTART);
    handle(RESUME, do_nothing, SA_RESTART);
    block(RESUME);
    Crowd crowd = crowd_start(SEVERAL, mutate);
    AWAIT(arrived == SEVERAL);
    for (int round = 0; round < ROUNDS; round++) {
        stopped = true;
        signal_all(crowd, SUSPEND);
        long frozen = progress;
        nap(MS);
        CHECK_EQ(progress, frozen);
        stopped = false;
        signal_all(crowd, RESUME);
        AWAIT(progress > frozen);
    }
    done = true;
    crowd_join(crowd);
}

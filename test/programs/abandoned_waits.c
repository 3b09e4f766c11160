/* A thread may end without unwinding, while it waits on a condition. */
#include "support/common.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static long waiters;
static bool is_over;

static void exit_raw(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    syscall(SYS_exit, 0);
}

static void wait_until_over(long index UNUSED)
{
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    for (waiters++; !is_over;)
        CHECK_EQ(pthread_cond_wait(&condition, &mutex), 0);
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
}

static long count_waiters(void)
{
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    long count = waiters;
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    return count;
}

CASE(exit_from_a_handler_leaves_no_waiter_on_the_stack)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK;
    char *stack = MUST(mmap(NULL, MIB, PROT_READ | PROT_WRITE, flags, -1, 0));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, MIB);
    handle(SIGUSR1, exit_raw, 0);

    pthread_t survivor = thread_start(wait_until_over, 0);
    AWAIT(count_waiters() == 1);
    pthread_t victim = thread_start_with(&attributes, wait_until_over, 0);
    AWAIT(count_waiters() == 2);
    CHECK_EQ(pthread_kill(victim, SIGUSR1), 0);
    thread_join(victim);
    MUST(mprotect(stack, MIB, PROT_NONE));

    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    is_over = true;
    CHECK_EQ(pthread_cond_broadcast(&condition), 0);
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    thread_join(survivor);
}

/* C11 threads reach glibc's internals without passing any pthread symbol. */
#include "support/common.h"

#include <threads.h>

static mtx_t mutex;
static cnd_t changed;
static tss_t key;
static once_flag once = ONCE_FLAG_INIT;
static int arrived, initialised;
static atomic_int destroyed;

static void destroy(void *value UNUSED)
{
    destroyed++;
}

static void initialise(void)
{
    CHECK_EQ(thrd_sleep(&(struct timespec){.tv_nsec = MS}, NULL), 0);
    CHECK_EQ(tss_create(&key, destroy), thrd_success);
    initialised++;
}

static int gather(void *argument)
{
    check_thread_id(gettid());
    call_once(&once, initialise);
    tss_set(key, argument);
    mtx_lock(&mutex);
    if (++arrived == MANY) {
        check_few_kernel_threads();
        cnd_broadcast(&changed);
    }
    while (arrived < MANY)
        cnd_wait(&changed, &mutex);
    mtx_unlock(&mutex);
    thrd_yield();
    thrd_exit(*(int *)tss_get(key));
}

CASE(threads_gather_and_exit)
{
    thrd_t threads[MANY];
    int numbers[MANY], result;
    mtx_init(&mutex, mtx_plain);
    cnd_init(&changed);
    for (int i = 0; i < MANY; i++) {
        numbers[i] = i;
        CHECK_EQ(thrd_create(&threads[i], gather, &numbers[i]), thrd_success);
    }
    for (int i = 0; i < MANY; i++) {
        CHECK_EQ(thrd_join(threads[i], &result), thrd_success);
        CHECK_EQ(result, i);
    }
    CHECK_EQ(initialised, 1);
    CHECK_EQ(destroyed, MANY);
}

static int announce(void *unused UNUSED)
{
    mtx_lock(&mutex);
    arrived++;
    int result = cnd_signal(&changed);
    mtx_unlock(&mutex);
    return result;
}

CASE(condition_may_be_signalled_or_time_out)
{
    thrd_t thread;
    int result;
    mtx_init(&mutex, mtx_timed | mtx_recursive);
    cnd_init(&changed);
    mtx_lock(&mutex);
    CHECK_EQ(thrd_create(&thread, announce, NULL), thrd_success);
    struct timespec deadline = deadline_in(CLOCK_REALTIME, 3600 * SECOND);
    while (!arrived)
        CHECK_EQ(cnd_timedwait(&changed, &mutex, &deadline), thrd_success);
    CHECK_EQ(thrd_join(thread, &result), thrd_success);
    CHECK_EQ(result, thrd_success);

    deadline = deadline_in(CLOCK_REALTIME, 5 * MS);
    CHECK_EQ(cnd_timedwait(&changed, &mutex, &deadline), thrd_timedout);
    check_reached(CLOCK_REALTIME, deadline);
    CHECK_EQ(cnd_timedwait(&changed, &mutex, &(struct timespec){0, SECOND}), thrd_error);
    CHECK_EQ(mtx_unlock(&mutex), thrd_success);
    cnd_destroy(&changed);
}

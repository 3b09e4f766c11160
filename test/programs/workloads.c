/* Work of a known shape, for the tests of settings and statistics. */
#include "support/common.h"

#include <linux/futex.h>

SCENARIO(one_more_thread)
{
    make_first_thread();
}

static pthread_barrier_t wave;

static void meet(long index UNUSED)
{
    pthread_barrier_wait(&wave);
}

SCENARIO(three_waves_of_ten)
{
    pthread_barrier_init(&wave, NULL, 10);
    for (int i = 0; i < 3; i++)
        crowd_run(10, meet);
}

static void compute(long index UNUSED)
{
    burn(MS / 2);
}

SCENARIO(bursts_from_one_thread)
{
    for (int i = 0; i < 20; i++)
        crowd_run(20, compute);
}

static Channel requests;
static sem_t answered;

static void answer(long index UNUSED)
{
    syscall(SYS_futex, &(int){0}, FUTEX_WAKE_PRIVATE, 1);
    receive_byte(requests.reader);
    sem_post(&answered);
}

/* Reads no clock, since on some machines the vDSO falls back to a call that traps. */
SCENARIO(spawn_futex_and_read)
{
    requests = socket_channel();
    sem_init(&answered, 0, 0);
    for (long i = number_from_environment("ROUNDS"); i > 0; i--) {
        pthread_t thread = thread_start(answer, 0);
        sched_yield();
        send_byte(requests.writer, 'x');
        MUST(sem_wait(&answered));
        thread_join(thread);
    }
}

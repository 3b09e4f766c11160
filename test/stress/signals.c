/* Numbered signals go to threads that are blocked in various ways, and to the process. Each must
 * arrive once, in order, at the right thread. */
#include "stress.h"

#define SIGNAL_HANDLED SIGRTMIN

typedef enum { IN_SIGSUSPEND, IN_SEMAPHORE, IN_READ, IN_SLEEP, MASKING, POSTURES } Posture;

typedef struct {
    Posture posture;
    sem_t acknowledged, released, finished;
    Channel channel;
    atomic_bool must_stop;
    atomic_int received;
} Target;

static __thread Target *self;

static void acknowledge(int signal UNUSED, siginfo_t *info, void *context UNUSED)
{
    CHECK(self);
    CHECK_EQ(info->si_value.sival_int, self->received++);
    MUST(sem_post(&self->acknowledged));
}

static void hold_posture(Target *target)
{
    sigset_t open;
    struct timespec span = to_timespec(MS);
    if (target->posture == IN_SIGSUSPEND) {
        sigfillset(&open);
        sigdelset(&open, SIGNAL_HANDLED);
        CHECK_ERRNO(sigsuspend(&open), EINTR);
    } else if (target->posture == IN_SEMAPHORE) {
        semaphore_take(&target->released);
    } else if (target->posture == IN_READ) {
        CHECK_EQ(receive_byte(target->channel.reader), 'x'); /* The call restarts. */
    } else if (target->posture == IN_SLEEP) {
        CHECK(nanosleep(&span, NULL) == 0 || errno == EINTR);
    } else {
        block(SIGNAL_HANDLED);
        int received = target->received;
        dawdle();
        CHECK_EQ(target->received, received);
        unblock(SIGNAL_HANDLED);
    }
}

static void be_target(void *shared, long index UNUSED)
{
    self = shared;
    if (self->posture == IN_SIGSUSPEND)
        block(SIGNAL_HANDLED);
    MUST(sem_post(&self->acknowledged));
    while (!self->must_stop)
        hold_posture(self);
    semaphore_take(&self->finished); /* so that it outlives the last signal */
}

static void pelt_a_thread(void)
{
    Target target = {.posture = random_below(POSTURES), .channel = pipe_channel()};
    int sent = 0;
    sem_init(&target.acknowledged, 0, 0);
    sem_init(&target.released, 0, 0);
    sem_init(&target.finished, 0, 0);
    pthread_t thread = role_start(be_target, &target, 0);
    semaphore_take(&target.acknowledged);
    while (!is_time_up()) {
        long burst = RANDOM_IN(1, 4);
        for (long i = 0; i < burst; i++, dawdle())
            PTHREAD(pthread_sigqueue(thread, SIGNAL_HANDLED, (union sigval){.sival_int = sent++}));
        for (long i = 0; i < burst; i++)
            semaphore_take(&target.acknowledged);
        CHECK_EQ(target.received, sent);
        nap(random_below(MS / 2));
    }
    target.must_stop = true;
    PTHREAD(pthread_sigqueue(thread, SIGNAL_HANDLED, (union sigval){.sival_int = sent}));
    MUST(sem_post(&target.released));
    send_byte(target.channel.writer, 'x');
    MUST(sem_post(&target.finished));
    thread_join(thread);
}

static void await_in_order(void *acknowledged, long index UNUSED)
{
    sigset_t awaited = set_of(SIGNAL_AWAITED);
    siginfo_t info;
    for (int expected = 0;; expected++) {
        CHECK_EQ(sigwaitinfo(&awaited, &info), SIGNAL_AWAITED);
        if (info.si_value.sival_int < 0)
            return;
        CHECK_EQ(info.si_value.sival_int, expected);
        MUST(sem_post(acknowledged));
    }
}

static void pelt_the_process(void)
{
    sem_t acknowledged;
    sem_init(&acknowledged, 0, 0);
    pthread_t thread = role_start(await_in_order, &acknowledged, 0);
    for (int sent = 0; !is_time_up(); sent++) {
        MUST(sigqueue(getpid(), SIGNAL_AWAITED, (union sigval){.sival_int = sent}));
        semaphore_take(&acknowledged);
        nap(random_below(MS / 2));
    }
    MUST(sigqueue(getpid(), SIGNAL_AWAITED, (union sigval){.sival_int = -1}));
    thread_join(thread);
}

static void pelt(void *unused UNUSED, long index)
{
    if (index == 0)
        pelt_the_process();
    else
        pelt_a_thread();
}

void signals(void)
{
    handle(SIGNAL_HANDLED, acknowledge, SA_RESTART);
    roles_run(RANDOM_IN(2, 6), pelt, NULL);
}

/* Batons go round a ring of threads, each of which must see every one and keep its own state. */
#include "stress.h"

#include <linux/futex.h>

enum { RUNNERS_MAX = 48 };

typedef struct {
    sem_t semaphore;
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    atomic_int waiting;
    atomic_long given;
    atomic_bool is_closed;
} Mailbox;

typedef struct {
    void (*give)(Mailbox *);
    void (*take)(Mailbox *);
} Handoff;

typedef struct {
    Handoff handoff;
    long runners, batons;
    atomic_long retired;
    Mailbox boxes[RUNNERS_MAX];
} Ring;

static void give_by_semaphore(Mailbox *box)
{
    MUST(sem_post(&box->semaphore));
}

static void take_by_semaphore(Mailbox *box)
{
    MUST(sem_wait(&box->semaphore));
}

static void give_by_condition(Mailbox *box)
{
    PTHREAD(pthread_mutex_lock(&box->mutex));
    box->waiting++;
    PTHREAD(pthread_mutex_unlock(&box->mutex));
    PTHREAD(pthread_cond_signal(&box->condition));
}

static void take_by_condition(Mailbox *box)
{
    PTHREAD(pthread_mutex_lock(&box->mutex));
    while (!box->waiting)
        PTHREAD(pthread_cond_wait(&box->condition, &box->mutex));
    box->waiting--;
    PTHREAD(pthread_mutex_unlock(&box->mutex));
}

static void give_by_futex(Mailbox *box)
{
    box->waiting++;
    MUST(syscall(SYS_futex, &box->waiting, FUTEX_WAKE_PRIVATE, 1));
}

static void take_by_futex(Mailbox *box)
{
    while (!box->waiting)
        if (syscall(SYS_futex, &box->waiting, FUTEX_WAIT_PRIVATE, 0, NULL))
            CHECK_EQ(errno, EAGAIN);
    box->waiting--;
}

static void close_ring(Ring *ring)
{
    for (Mailbox *box = ring->boxes; box < ring->boxes + ring->runners; box++) {
        box->given++;
        box->is_closed = true;
        ring->handoff.give(box);
    }
}

static void run_laps(void *shared, long index)
{
    static __thread volatile long own_count;
    Ring *ring = shared;
    Mailbox *box = &ring->boxes[index], *next = &ring->boxes[(index + 1) % ring->runners];
    pid_t id = gettid();
    for (long count = 1;; count++) {
        ring->handoff.take(box);
        CHECK_GE(box->given, count);
        CHECK_EQ(++own_count, count);
        if (box->is_closed)
            break;
        if (!is_time_up()) {
            next->given++;
            ring->handoff.give(next);
        } else if (++ring->retired == ring->batons) {
            close_ring(ring);
        }
    }
    CHECK_EQ(box->given, own_count);
    CHECK_EQ(gettid(), id);
}

void relay(void)
{
    static const Handoff handoffs[] = {{give_by_semaphore, take_by_semaphore},
                                       {give_by_condition, take_by_condition},
                                       {give_by_futex, take_by_futex}};
    Ring ring = {.handoff = PICK(handoffs)};
    ring.runners = RANDOM_IN(2, RUNNERS_MAX);
    ring.batons = RANDOM_IN(1, ring.runners / 2);
    for (long i = 0; i < ring.runners; i++) {
        Mailbox *box = &ring.boxes[i];
        sem_init(&box->semaphore, 0, 0);
        pthread_mutex_init(&box->mutex, NULL);
        pthread_cond_init(&box->condition, NULL);
        if (i % 2 == 0 && i / 2 < ring.batons) {
            box->given++;
            ring.handoff.give(box);
        }
    }
    roles_run(ring.runners, run_laps, &ring);
    CHECK_EQ(ring.retired, ring.batons);
}

/* Threads are cancelled before, as and after they block. Each must run its cleanup once, and one
 * that waited on a condition must hold the mutex then. */
#include "stress.h"

typedef enum { IN_CONDITION, IN_SEMAPHORE, IN_READ, IN_POLL, IN_SLEEP, SPINNING, PLACES } Place;

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    sem_t semaphore;
    Channel channel;
    long cleanups;
} Scene;

static void clean_up(void *shared)
{
    Scene *scene = shared;
    scene->cleanups++;
    PTHREAD(pthread_mutex_unlock(&scene->mutex));
}

static void stay(Scene *scene, Place place)
{
    if (place == IN_CONDITION) {
        PTHREAD(pthread_cond_wait(&scene->condition, &scene->mutex));
    } else if (place == IN_SEMAPHORE) {
        MUST(sem_wait(&scene->semaphore));
    } else if (place == IN_READ) {
        receive_byte(scene->channel.reader);
    } else if (place == IN_POLL) {
        MUST(poll(&(struct pollfd){.fd = scene->channel.reader, .events = POLLIN}, 1, -1));
    } else if (place == IN_SLEEP) {
        nap(3600 * SECOND);
    } else {
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); /* NOLINT(cert-pos47-c) */
        for (volatile long spins = 0;; spins++)
            continue;
    }
}

static void be_victim(void *shared, long place)
{
    Scene *scene = shared;
    PTHREAD(pthread_mutex_lock(&scene->mutex));
    pthread_cleanup_push(clean_up, scene);
    for (;;)
        stay(scene, place);
    pthread_cleanup_pop(false);
}

static void cancel_victims(void *unused UNUSED, long index UNUSED)
{
    Scene scene = {.mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP,
                   .condition = PTHREAD_COND_INITIALIZER,
                   .channel = random_below(2) ? pipe_channel() : socket_channel()};
    sem_init(&scene.semaphore, 0, 0);
    for (long victims = 1; !is_time_up(); victims++) {
        /* A spinner holds a P until it is preempted, so it is the rarest. */
        Place place = random_below(random_below(8) ? SPINNING : PLACES);
        pthread_t victim = role_start(be_victim, &scene, place);
        if (random_below(2))
            nap(random_below(MS / 2));
        if (random_below(2)) {
            MUST(sem_post(&scene.semaphore));
            PTHREAD(pthread_cond_signal(&scene.condition));
        }
        dawdle();
        PTHREAD(pthread_cancel(victim));
        CHECK(thread_join(victim) == PTHREAD_CANCELED);
        CHECK_EQ(scene.cleanups, victims);
    }
}

void cancellation(void)
{
    roles_run(RANDOM_IN(1, 4), cancel_victims, NULL);
}

/* How late a light thread runs once it is woken, in each way and beside each kind of crowd. */
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pattern.h"

enum { PAUSE_US = 1000 };

static struct {
    _Atomic double sent; /* 0 once it has been received */
    sem_t semaphore;
} * mail;

static void (*wake)(void);
static void (*await)(void);
static double (*sample)(void);
static double result;
static int reader, writer;

/* It looks for the receipt only as it ticks, so that the light thread has nobody to wake. */
static void keep_waking(void)
{
    for (;;) {
        usleep(PAUSE_US);
        if (mail->sent == 0) {
            mail->sent = now();
            wake();
        }
    }
}

static void waker_thread(long me UNUSED)
{
    keep_waking();
}

static double await_waker(void)
{
    await();
    double late = now() - mail->sent;
    mail->sent = 0;
    return late;
}

static void light_thread(long me UNUSED)
{
    result = p95_of(sample);
}

static double beside_crowd(double (*lateness)(void))
{
    sample = lateness;
    Thread *light = start_threads(1, light_thread);
    start_crowd();
    join_threads(light, 1);
    return result;
}

static void prepare(void (*waking)(void), void (*awaiting)(void))
{
    wake = waking;
    await = awaiting;
    mail = share(sizeof *mail);
    CHECK(sem_init(&mail->semaphore, true, 0) == 0);
}

static double woken_by_thread(void (*waking)(void), void (*awaiting)(void))
{
    prepare(waking, awaiting);
    start_threads(1, waker_thread);
    return beside_crowd(await_waker);
}

static double woken_by_process(void (*waking)(void), void (*awaiting)(void))
{
    prepare(waking, awaiting);
    pid_t child = start_child(keep_waking);
    double p95 = beside_crowd(await_waker);
    CHECK(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
    return p95;
}

static void write_message(void)
{
    send_request(writer);
}

static void read_message(void)
{
    check_reply(reader);
}

static double by_socket(void)
{
    long port;
    int server = open_server(SOCK_STREAM, &port);
    writer = connect_to(SOCK_STREAM, port);
    reader = accept(server, NULL, NULL);
    return woken_by_process(write_message, read_message);
}

static double by_pipe(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    reader = ends[0];
    writer = ends[1];
    return woken_by_thread(write_message, read_message);
}

static void post_semaphore(void)
{
    sem_post(&mail->semaphore);
}

static void await_semaphore(void)
{
    CHECK(sem_wait(&mail->semaphore) == 0);
}

static double by_semaphore(void)
{
    return woken_by_process(post_semaphore, await_semaphore);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool signalled;

static void signal_condition(void)
{
    pthread_mutex_lock(&lock);
    signalled = true;
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&changed);
}

static void await_condition(void)
{
    pthread_mutex_lock(&lock);
    while (!signalled)
        pthread_cond_wait(&changed, &lock);
    signalled = false;
    pthread_mutex_unlock(&lock);
}

static double by_condition(void)
{
    return woken_by_thread(signal_condition, await_condition);
}

static double oversleep(void)
{
    double due = now() + PAUSE_US * 1e3;
    usleep(PAUSE_US);
    return now() - due;
}

static double by_timer(void)
{
    return beside_crowd(oversleep);
}

static void give_way(long me UNUSED)
{
    sched_yield();
}

#define WAKE(way, crowd, ...)                                       \
    {                                                               \
        "wake_" #way "_beside_" crowd "_p95", by_##way, __VA_ARGS__ \
    }
#define EACH_WAKE(...)                                                                 \
    WAKE(socket, __VA_ARGS__), WAKE(timer, __VA_ARGS__), WAKE(condition, __VA_ARGS__), \
        WAKE(pipe, __VA_ARGS__), WAKE(semaphore, __VA_ARGS__)

const Pattern wake_patterns[] = {
    EACH_WAKE("nobody", .threads = 0),
    EACH_WAKE("4_hogs", compute, .threads = 4, .grain = 2 * US),
    EACH_WAKE("64_hogs", compute, .threads = 64, .grain = 2 * US),
    EACH_WAKE("turns_50us", take_turn, .threads = 16, .grain = 50 * US),
    EACH_WAKE("turns_2ms", take_turn, .threads = 16, .grain = 2 * MS),
    EACH_WAKE("64_yielders", give_way, .threads = 64),
    {0},
};

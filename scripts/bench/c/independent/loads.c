#include "loads.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { US = 1000 };

static pthread_barrier_t start_line;
static Body *body;

/* Sleeps for half to one and a half times `mean`, so that threads do not fall into step. */
static void sleep_about(long mean, uint64_t *random)
{
    *random = *random * 6364136223846793005U + 1442695040888963407U;
    struct timespec time = {.tv_nsec = mean / 2 + (long)(*random >> 33) % mean};
    CHECK(nanosleep(&time, NULL) == 0);
}

static struct Pair {
    _Alignas(CACHE_LINE) pthread_mutex_t mutex;
    pthread_cond_t changed;
    long turn;
} * pairs;

static void prepare_pairs(long threads)
{
    pairs = allocate(threads / 2, sizeof *pairs);
    for (long i = 0; i < threads / 2; i++)
        pairs[i] = (struct Pair){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
}

/* An operation is one turn. */
static void hand_off(long me)
{
    struct Pair *pair = &pairs[me / 2];
    for (;;) {
        pthread_mutex_lock(&pair->mutex);
        while (pair->turn != me % 2)
            pthread_cond_wait(&pair->changed, &pair->mutex);
        pair->turn = !pair->turn;
        pthread_cond_signal(&pair->changed);
        pthread_mutex_unlock(&pair->mutex);
        load_count(me);
    }
}

static void *do_nothing(void *argument)
{
    return argument;
}

/* An operation is a thread, made and joined. */
static void spawn(long me)
{
    enum { BATCH = 4 };
    for (pthread_t children[BATCH];;) {
        for (int i = 0; i < BATCH; i++)
            CHECK(pthread_create(&children[i], NULL, do_nothing, NULL) == 0);
        for (int i = 0; i < BATCH; i++) {
            CHECK(pthread_join(children[i], NULL) == 0);
            load_count(me);
        }
    }
}

/* An operation is a sleep and a little work. */
static void doze(long me)
{
    for (uint64_t random = me;;) {
        sleep_about(100 * US, &random);
        load_work(5 * US);
        load_count(me);
    }
}

static int *sockets;

static void prepare_connections(long threads)
{
    long port;
    int listener = open_server(SOCK_STREAM, &port);
    sockets = allocate(threads, sizeof *sockets);
    for (long i = 0; i < threads; i += 2) {
        sockets[i] = connect_to(SOCK_STREAM, port);
        CHECK((sockets[i + 1] = accept(listener, NULL, NULL)) >= 0);
    }
}

/* Each end of a connection has a thread. An operation is a request and its reply. */
static void converse(long me)
{
    while (me % 2)
        CHECK(echo_request(sockets[me]));
    for (;;) {
        send_request(sockets[me]);
        check_reply(sockets[me]);
        load_count(me);
    }
}

enum { TEAM = 4, TIDE = 2000 * US };

static struct Team {
    _Alignas(CACHE_LINE) sem_t tasks;
    sem_t results;
} * teams;

static void prepare_teams(long threads)
{
    teams = allocate(threads / TEAM, sizeof *teams);
    for (long i = 0; i < threads / TEAM; i++)
        CHECK(sem_init(&teams[i].tasks, 0, 0) == 0 && sem_init(&teams[i].results, 0, 0) == 0);
}

/* A team's leader sleeps, gives the others a task each, and waits. An operation is a task.
 * For most of each TIDE the teams need every processor, and then they leave most idle. */
static void burst(long me)
{
    struct Team *team = &teams[me / TEAM];
    while (me % TEAM) {
        CHECK(sem_wait(&team->tasks) == 0);
        load_work(10 * US);
        load_count(me);
        CHECK(sem_post(&team->results) == 0);
    }
    for (uint64_t random = me;;) {
        sleep_about(load_time() % TIDE < TIDE * 3 / 4 ? 50 * US : 250 * US, &random);
        for (int i = 1; i < TEAM; i++)
            CHECK(sem_post(&team->tasks) == 0);
        for (int i = 1; i < TEAM; i++)
            CHECK(sem_wait(&team->results) == 0);
    }
}

static struct Player {
    _Alignas(CACHE_LINE) atomic_int has_turn;
    _Atomic pthread_t thread;
} * players;

static void ignore(int signal)
{
    (void)signal;
}

static void prepare_players(long threads)
{
    sigset_t blocked;
    players = allocate(threads, sizeof *players);
    for (long i = 0; i < threads; i++)
        players[i] = (struct Player){.has_turn = i % 2};
    CHECK(signal(SIGUSR1, ignore) != SIG_ERR);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    CHECK(pthread_sigmask(SIG_BLOCK, &blocked, NULL) == 0);
}

static void futex_without_libc(atomic_int *word, long operation, long value)
{
#if defined(__x86_64__)
    long number = SYS_futex;
    __asm__ volatile("xor %%r10d, %%r10d; syscall"
                     : "+a"(number)
                     : "D"(word), "S"(operation), "d"(value)
                     : "rcx", "r10", "r11", "cc", "memory");
#else
    syscall(SYS_futex, word, operation, value, NULL); /* weft has no traps there. */
#endif
}

/* An operation is one turn. Half of the waits are libc's, so the number in a trap varies. */
static void hand_off_without_libc(long me)
{
    for (long turn = 0;; turn++) {
        while (!atomic_exchange(&players[me].has_turn, false))
            if (turn % 2)
                futex_without_libc(&players[me].has_turn, FUTEX_WAIT_PRIVATE, false);
            else
                syscall(SYS_futex, &players[me].has_turn, FUTEX_WAIT_PRIVATE, false, NULL);
        players[me ^ 1].has_turn = true;
        futex_without_libc(&players[me ^ 1].has_turn, FUTEX_WAKE_PRIVATE, 1);
        load_count(me);
    }
}

/* An operation is a signal, sent and handled. */
static void hand_off_by_signal(long me)
{
    sigset_t none;
    sigemptyset(&none);
    players[me].thread = pthread_self();
    while (!players[me ^ 1].thread)
        usleep(100);
    if (!players[me].has_turn)
        sigsuspend(&none);
    for (;;) {
        CHECK(pthread_kill(players[me ^ 1].thread, SIGUSR1) == 0);
        sigsuspend(&none);
        load_count(me);
    }
}

static const struct Load {
    const char *name;
    long threads; /* For each processor. */
    Body *body;
    void (*prepare)(long threads);
} loads[] = {
    {"pairs", 8, hand_off, prepare_pairs},
    {"spawners", 4, spawn, NULL},
    {"sleepers", MOST_SEATS, doze, NULL},
    {"echo", 32, converse, prepare_connections},
    {"bursts", 5 * TEAM, burst, prepare_teams},
    {"traps", 8, hand_off_without_libc, prepare_players},
    {"signals", 8, hand_off_by_signal, prepare_players},
};

static void wait_and_run(long me)
{
    pthread_barrier_wait(&start_line);
    body(me);
}

void load_start(const char *name, long procs)
{
    const struct Load *load = loads;
    while (strcmp(load->name, name) != 0)
        if (++load == loads + sizeof loads / sizeof *loads)
            errx(2, "no such load: %s", name);
    long threads = load->threads * procs;
    if (load->prepare)
        load->prepare(threads);
    body = load->body;
    CHECK(pthread_barrier_init(&start_line, NULL, threads + 1) == 0);
    start_threads(threads, wait_and_run);
    pthread_barrier_wait(&start_line);
}

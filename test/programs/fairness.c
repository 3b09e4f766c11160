/* No thread can keep another from running. */
#include "support/common.h"

static atomic_bool done;

CASE(spinners_stop_nobody)
{
    spinners_start(SEVERAL);
    make_first_thread();
    spinners_stop();
}

static void work_for_several_turns(long index UNUSED)
{
    burn(20 * MS);
}

/* The newcomers never wait, so nothing but their place in the queue gets them their turns. */
CASE(old_spinners_leave_room_for_new_ones)
{
    spinners_start(SEVERAL);
    nap(200 * MS);
    crowd_run(3L * SEVERAL, work_for_several_turns);
    spinners_stop();
}

enum { LAPS = 12 };
static atomic_long baton;
static long runners;

static void spin_for_the_baton(long index)
{
    for (long lap = 0; lap < LAPS; lap++) {
        while (baton != lap * runners + index)
            continue;
        baton++;
    }
}

/* None ever waits, and there are more than may run outside the Ps. */
CASE(crowd_of_spinners_takes_turns)
{
    runners = 8 * count_processors();
    crowd_run(runners, spin_for_the_baton);
    CHECK_EQ(baton, LAPS * runners);
}

static sem_t turns[2 * SEVERAL];
static atomic_int rallies;

static void rally(long player)
{
    rallies++;
    do {
        sem_post(&turns[player ^ 1]);
        MUST(sem_wait(&turns[player]));
    } while (!done);
    sem_post(&turns[player ^ 1]);
}

/* Each pair is always runnable, and neither of its threads ever uses up a slice. */
CASE(pairs_that_wake_each_other_stop_nobody)
{
    for (long i = 0; i < COUNT_OF(turns); i++)
        sem_init(&turns[i], 0, 0);
    Crowd players = crowd_start(COUNT_OF(turns), rally);
    while (rallies < COUNT_OF(turns))
        sched_yield();
    spinners_start(1);
    spinners_stop();
    done = true;
    crowd_join(players);
}

static Channel tables[2 * SEVERAL];

static void rally_through_pipes(long player)
{
    do {
        send_byte(tables[player ^ 1].writer, 'x');
        receive_byte(tables[player].reader);
    } while (!done);
    send_byte(tables[player ^ 1].writer, 'x');
}

static void work_beside(Crowd others)
{
    crowd_run(SEVERAL, work_for_several_turns);
    done = true;
    crowd_join(others);
}

/* Their P keeps running out of threads, and then finds more in the netpoller. */
CASE(pairs_with_pipes_stop_no_long_run)
{
    for (long i = 0; i < COUNT_OF(tables); i++)
        tables[i] = pipe_channel();
    work_beside(crowd_start(COUNT_OF(tables), rally_through_pipes));
}

static void work_in_bursts(long index UNUSED)
{
    while (!done) {
        burn(7 * MS / 10);
        nap(MS / 10);
    }
}

/* They keep all the room outside the Ps. */
CASE(short_runs_stop_no_long_run)
{
    work_beside(crowd_start(12 * count_processors(), work_in_bursts));
}

static atomic_int chains_ended;

static void hand_over_to_a_successor(long index UNUSED)
{
    pthread_detach(pthread_self());
    if (done)
        chains_ended++;
    else
        thread_start(hand_over_to_a_successor, 0);
}

CASE(endless_spawning_stops_nobody)
{
    for (int i = 0; i < SEVERAL; i++)
        thread_start(hand_over_to_a_successor, 0);
    for (int i = 0; i < 5; i++)
        reschedule();
    done = true;
    AWAIT(chains_ended == SEVERAL);
}

static void write_later(long fd)
{
    settle();
    send_byte((int)fd, 'x');
}

CASE(busy_ps_still_notice_the_network)
{
    Channel channel = socket_channel();
    spinners_start(SEVERAL);
    pid_t writer = child_start(write_later, channel.writer);
    receive_byte(channel.reader);
    child_join(writer);
    spinners_stop();
}

enum { HOGS = 32 };
static atomic_bool has_run[HOGS];

static void hog(long index)
{
    while (!done)
        has_run[index] = true;
}

static int hogs_that_ran_since_last_asked(void)
{
    int count = 0;
    for (int i = 0; i < HOGS; i++)
        count += atomic_exchange(&has_run[i], false);
    return count;
}

/* Counts turns, not time. At the back of the queue, every nap would let nearly all hogs run. */
WEFT_CASE(waking_thread_overtakes_hogs)
{
    enum { NAPS = 10 };
    int turns_taken = 0;
    Crowd hogs = crowd_start(HOGS, hog);

    for (int i = 0; i < HOGS; i++)
        AWAIT(has_run[i]);
    for (int i = 0; i < NAPS; i++) {
        hogs_that_ran_since_last_asked();
        nap(MS);
        turns_taken += hogs_that_ran_since_last_asked();
    }
    CHECK_LT(turns_taken / NAPS, HOGS / 2);
    done = true;
    crowd_join(hogs);
}

static sem_t ring[SEVERAL];

static void pass_the_token(long seat)
{
    for (long lap = 0; lap < 1000; lap++) {
        MUST(sem_wait(&ring[seat]));
        /* Pauses of every length meet an M at every stage of falling asleep. */
        if (lap % SEVERAL == seat)
            nap(lap * 100);
        sem_post(&ring[(seat + 1) % SEVERAL]);
    }
}

CASE(no_wake_up_is_lost)
{
    for (int i = 0; i < SEVERAL; i++)
        sem_init(&ring[i], 0, i == 0);
    crowd_run(SEVERAL, pass_the_token);
}

static sem_t court[2];
static atomic_long strokes, latecomers_done;

static void play_rally(long side)
{
    while (!done) {
        MUST(sem_wait(&court[side]));
        strokes++;
        MUST(sem_post(&court[!side]));
    }
    MUST(sem_post(&court[!side])); /* The other may have begun to wait again just before `done`. */
}

static pthread_barrier_t line;
static atomic_long strokes_at_first, strokes_at_last;
enum { LATECOMERS = 1000 };

static void come_late(long index UNUSED)
{
    pthread_barrier_wait(&line);
    long place = ++latecomers_done;
    if (place == 1)
        strokes_at_first = strokes;
    if (place == LATECOMERS)
        strokes_at_last = strokes;
}

/* More are woken at once than a P's queue holds. The pair may be waiting for any of them. */
WEFT_CASE(pair_that_wakes_each_other_starves_no_queue)
{
    sem_init(&court[0], 0, 1);
    sem_init(&court[1], 0, 0);
    pthread_barrier_init(&line, NULL, LATECOMERS + 1);
    Crowd latecomers = crowd_start(LATECOMERS, come_late);
    Crowd pair = crowd_start(2, play_rally);
    AWAIT(strokes > 0);
    pthread_barrier_wait(&line);
    crowd_join(latecomers);
    /* With more Ps, the pair may have one to itself while the kernel holds up the others. */
    if (weft_procs() == 1)
        CHECK_LT(strokes_at_last - strokes_at_first, 1000L * LATECOMERS);
    done = true;
    crowd_join(pair);
    CHECK_EQ(latecomers_done, LATECOMERS);
}

static pthread_barrier_t gate;
static atomic_long past_the_gate;

static void spin_until_all_are_past(long count)
{
    pthread_barrier_wait(&gate);
    for (past_the_gate++; past_the_gate < count;)
        continue;
}

/* More light Gs than there is room for outside the Ps, and each then waits unseen for the rest. */
CASE(crowd_that_wakes_into_a_spin_all_runs)
{
    long count = 6 * count_processors() + SEVERAL;
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_barrier_init(&gate, NULL, count + 1);
    for (long i = 0; i < count; i++)
        threads[i] = thread_start(spin_until_all_are_past, count);
    spinners_start(SEVERAL);
    nap(20 * MS);
    pthread_barrier_wait(&gate);
    crowd_join((Crowd){threads, count});
    spinners_stop();
}

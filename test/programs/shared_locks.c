/* Locks between processes. Each case has a peer that runs as this process does, and one that runs
 * without weft. */
#include "support/common.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <linux/futex.h>

enum { SHARED_FD = 100, ROUNDS = 20 };
enum { RECURSIVE = 1, ROBUST = 2, INHERITING = 4, KINDS = 8 };
enum { MUTEX, RWLOCK, SEMAPHORE, CONDITION };

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    pthread_rwlock_t rwlock;
    pthread_barrier_t barrier;
    sem_t semaphore;
    int kind, way;
    long counter;
    atomic_bool locked;
} * shared;

static void attach(void)
{
    shared = MUST(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, SHARED_FD, 0));
}

static void create(int kind)
{
    pthread_mutexattr_t mutex = {0};
    pthread_condattr_t condition = {0};
    pthread_rwlockattr_t rwlock = {0};
    pthread_barrierattr_t barrier = {0};
    MUST(dup2(file_open(PAGE), SHARED_FD));
    attach();
    shared->kind = kind;
    pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_settype(&mutex, kind & RECURSIVE ? PTHREAD_MUTEX_RECURSIVE : 0);
    pthread_mutexattr_setrobust(&mutex, kind & ROBUST ? PTHREAD_MUTEX_ROBUST : 0);
    pthread_mutexattr_setprotocol(&mutex, kind & INHERITING ? PTHREAD_PRIO_INHERIT : 0);
    CHECK_EQ(pthread_mutex_init(&shared->mutex, &mutex), 0);
    pthread_condattr_setpshared(&condition, PTHREAD_PROCESS_SHARED);
    pthread_cond_init(&shared->condition, &condition);
    pthread_rwlockattr_setpshared(&rwlock, PTHREAD_PROCESS_SHARED);
    pthread_rwlock_init(&shared->rwlock, &rwlock);
    pthread_barrierattr_setpshared(&barrier, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->barrier, &barrier, 2 * SEVERAL);
    sem_init(&shared->semaphore, true, 1);
}

/* Runs `check` for each kind of mutex that has the `wanted` bits and none of the `unwanted`. */
static void for_each_peer(int wanted, int unwanted, void (*check)(bool keep_weft))
{
    for (int kind = 0; kind < KINDS; kind++) {
        for (int keep_weft = 0; keep_weft < 2 && (kind & (wanted | unwanted)) == wanted;
             keep_weft++) {
            dprintf(STDOUT_FILENO, "kind %d, keep_weft %d\n", kind, keep_weft);
            create(kind);
            check(keep_weft);
        }
    }
}

static void count_slowly(void)
{
    long seen = shared->counter;
    sched_yield();
    shared->counter = seen + 1;
}

static void count_under_the_mutex(long index UNUSED)
{
    int depth = shared->kind & RECURSIVE ? 2 : 1;
    pthread_barrier_wait(&shared->barrier);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < depth; i++) {
            CHECK_EQ(pthread_mutex_lock(&shared->mutex), 0);
            sched_yield();
        }
        count_slowly();
        for (int i = 0; i < depth; i++)
            CHECK_EQ(pthread_mutex_unlock(&shared->mutex), 0);
    }
}

static void count_under_the_rwlock(long index UNUSED)
{
    pthread_barrier_wait(&shared->barrier);
    for (int round = 0; round < ROUNDS; round++) {
        CHECK_EQ(pthread_rwlock_wrlock(&shared->rwlock), 0);
        count_slowly();
        CHECK_EQ(pthread_rwlock_rdlock(&shared->rwlock), EDEADLK);
        CHECK_EQ(pthread_rwlock_unlock(&shared->rwlock), 0);
    }
}

static void count_under_the_semaphore(long index UNUSED)
{
    pthread_barrier_wait(&shared->barrier);
    for (int round = 0; round < ROUNDS; round++) {
        MUST(sem_wait(&shared->semaphore));
        count_slowly();
        sem_post(&shared->semaphore);
    }
}

static void count_in_turn(long index)
{
    pthread_barrier_wait(&shared->barrier);
    for (int round = 0; round < ROUNDS; round++) {
        CHECK_EQ(pthread_mutex_lock(&shared->mutex), 0);
        while (shared->counter / 2 % SEVERAL != index || shared->counter / (2 * SEVERAL) < round)
            CHECK_EQ(pthread_cond_wait(&shared->condition, &shared->mutex), 0);
        count_slowly();
        pthread_cond_broadcast(&shared->condition);
        CHECK_EQ(pthread_mutex_unlock(&shared->mutex), 0);
    }
}

static Body *const ways[] = {
    [MUTEX] = count_under_the_mutex,
    [RWLOCK] = count_under_the_rwlock,
    [SEMAPHORE] = count_under_the_semaphore,
    [CONDITION] = count_in_turn,
};

SCENARIO(count)
{
    attach();
    crowd_run(SEVERAL, ways[shared->way]);
}

static int way;

static void count_with_a_peer(bool keep_weft)
{
    shared->way = way;
    pid_t peer = scenario_start("count", keep_weft);
    crowd_run(SEVERAL, ways[way]);
    child_join(peer);
    CHECK_EQ(shared->counter, 2 * SEVERAL * ROUNDS);
}

CASE(every_kind_of_mutex_excludes)
{
    way = MUTEX;
    for_each_peer(0, 0, count_with_a_peer);
}

CASE(rwlock_excludes)
{
    way = RWLOCK;
    for_each_peer(0, KINDS - 1, count_with_a_peer);
}

CASE(semaphore_excludes)
{
    way = SEMAPHORE;
    for_each_peer(0, KINDS - 1, count_with_a_peer);
}

CASE(condition_wakes_across_processes)
{
    way = CONDITION;
    for_each_peer(0, RECURSIVE, count_with_a_peer);
}

static void hold_for_ever(long index UNUSED)
{
    CHECK_EQ(pthread_mutex_lock(&shared->mutex), 0);
    shared->locked = true;
    pause();
}

SCENARIO(hold)
{
    attach();
    thread_run(hold_for_ever, 0);
}

static void fail_to_lock(long index UNUSED)
{
    struct timespec deadline = deadline_in(CLOCK_REALTIME, 3 * MS);
    CHECK_EQ(pthread_mutex_trylock(&shared->mutex), EBUSY);
    CHECK_EQ(pthread_mutex_timedlock(&shared->mutex, &deadline), ETIMEDOUT);
    CHECK_EQ(pthread_mutex_unlock(&shared->mutex), EPERM);
}

/* Both processes are fresh, so each would give its first thread the same id if it could. */
SCENARIO(intrude)
{
    attach();
    thread_run(fail_to_lock, 0);
}

static void kill_and_reap(pid_t child)
{
    MUST(kill(child, SIGKILL));
    CHECK_EQ(child_status(child), SIGKILL);
}

static void check_no_mistaken_owner(bool keep_weft)
{
    pid_t owner = scenario_start("hold", true);
    AWAIT(shared->locked);
    child_join(scenario_start("intrude", keep_weft));
    kill_and_reap(owner);
}

CASE(thread_of_another_process_is_never_the_owner)
{
    make_first_thread();
    for_each_peer(RECURSIVE, 0, check_no_mistaken_owner);
}

static void try_through_libc(long expected)
{
    int (*try_lock)(pthread_mutex_t *) = dlsym(dlopen(LIBC_SO, RTLD_NOW), "pthread_mutex_trylock");
    CHECK_EQ(try_lock(&shared->mutex), expected);
    shared->locked = true;
    if (!expected)
        pause();
}

static void try_in_a_thread(long expected)
{
    thread_run(try_through_libc, expected);
}

CASE(mutex_excludes_when_no_export_sees_the_call)
{
    make_first_thread();
    create(RECURSIVE);
    pid_t owner = child_start(try_in_a_thread, 0);
    AWAIT(shared->locked);
    child_join(child_start(try_in_a_thread, EBUSY));
    kill_and_reap(owner);
}

static void inherit(long index UNUSED)
{
    CHECK_EQ(pthread_mutex_lock(&shared->mutex), EOWNERDEAD);
    CHECK_EQ(pthread_mutex_consistent(&shared->mutex), 0);
    CHECK_EQ(pthread_mutex_unlock(&shared->mutex), 0);
}

static void check_killed_owner(bool keep_weft)
{
    pid_t owner = scenario_start("hold", keep_weft);
    AWAIT(shared->locked);
    pthread_t heir = thread_start(inherit, 0);
    settle();
    kill_and_reap(owner);
    thread_join(heir);
}

CASE(waiter_learns_that_the_owner_was_killed)
{
    for_each_peer(ROBUST, 0, check_killed_owner);
}

SCENARIO(inherit)
{
    attach();
    thread_run(inherit, 0);
}

static void check_ended_owner(bool keep_weft)
{
    pthread_t owner = thread_start(hold_for_ever, 0);
    AWAIT(shared->locked);
    pid_t heir = scenario_start("inherit", keep_weft);
    settle();
    pthread_cancel(owner);
    child_join(heir);
    thread_join(owner);
}

CASE(peer_learns_that_the_owning_thread_ended)
{
    for_each_peer(ROBUST, 0, check_ended_owner);
}

static void lock_once(long index UNUSED)
{
    CHECK_EQ(pthread_mutex_lock(&shared->mutex), 0);
    count_slowly();
    CHECK_EQ(pthread_mutex_unlock(&shared->mutex), 0);
}

CASE(waiters_cost_no_kernel_thread_each)
{
    create(ROBUST);
    CHECK_EQ(pthread_mutex_lock(&shared->mutex), 0);
    Crowd crowd = crowd_start(MANY, lock_once);
    settle();
    check_few_kernel_threads();
    CHECK_EQ(pthread_mutex_unlock(&shared->mutex), 0);
    crowd_join(crowd);
    CHECK_EQ(shared->counter, MANY);
}

static __thread bool is_target;
static atomic_long arrivals, signals_taken;
static atomic_bool is_over;
static sem_t dismissal;

static void check_target(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    CHECK(is_target);
    signals_taken++;
}

static void lock_until_over(long target)
{
    is_target = target;
    for (arrivals++; !is_over;)
        lock_once(0);
}

static void lock_and_stay(long index)
{
    lock_once(index);
    arrivals++;
    semaphore_take(&dismissal);
}

static void check_reachable(pthread_t thread, clockid_t clock)
{
    char name[16];
    cpu_set_t processors;
    long taken = signals_taken;
    CHECK_EQ(pthread_getname_np(thread, name, sizeof name), 0);
    CHECK(!strcmp(name, "target"));
    CHECK_EQ(pthread_getaffinity_np(thread, sizeof processors, &processors), 0);
    CHECK_GE(clock_read(clock), 0);
    CHECK_EQ(pthread_kill(thread, SIGUSR1), 0);
    AWAIT(signals_taken > taken);
}

/* The clock is made while the target is inside a call on the mutex, and is used ever after. */
static void reach_a_user_of_the_mutex(long earlier_users)
{
    clockid_t clock;
    create(ROBUST);
    handle(SIGUSR1, check_target, 0);
    sem_init(&dismissal, false, 0);
    Crowd crowd = crowd_start(earlier_users, lock_and_stay);
    AWAIT(arrivals == earlier_users);

    CHECK_EQ(pthread_mutex_lock(&shared->mutex), 0);
    pthread_t target = thread_start(lock_until_over, true);
    AWAIT(shared->mutex.__data.__lock & FUTEX_WAITERS);
    CHECK_EQ(pthread_getcpuclockid(target, &clock), 0);
    CHECK_EQ(pthread_setname_np(target, "target"), 0);
    check_reachable(target, clock);
    CHECK_EQ(pthread_mutex_unlock(&shared->mutex), 0);

    pthread_t rival = thread_start(lock_until_over, false);
    for (int round = 0; round < ROUNDS; round++)
        check_reachable(target, clock);
    is_over = true;
    thread_join(target);
    thread_join(rival);
    for (long i = 0; i < earlier_users; i++)
        sem_post(&dismissal);
    crowd_join(crowd);
}

CASE(user_of_a_robust_mutex_can_always_be_reached)
{
    reach_a_user_of_the_mutex(1);
}

CASE(user_can_be_reached_after_a_thousand_others)
{
    reach_a_user_of_the_mutex(1010);
}

/* The owner of a priority-inheriting mutex runs at the priority of those who wait for it. */
#include "support/common.h"

#include <linux/futex.h>

enum { NORMAL = 0, LOW = 3, HIGH = 7, CROWD = 40 };

static pthread_mutex_t *mutexes;
static atomic_int owner;
static sem_t dismissal;
static long counter;

static void create(bool is_shared)
{
    pthread_mutexattr_t attributes = {0};
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutexattr_setpshared(&attributes, is_shared);
    size_t size = 2 * sizeof(pthread_mutex_t);
    mutexes = is_shared ? shared_memory((long)size) : malloc(size);
    for (int i = 0; i < 2; i++)
        CHECK_EQ(pthread_mutex_init(&mutexes[i], &attributes), 0);
    sem_init(&dismissal, false, 0);
}

static void set_priority(long priority)
{
    struct sched_param parameters = {(int)priority};
    if (priority)
        require(!sched_setscheduler(0, SCHED_FIFO, &parameters), "SCHED_FIFO");
}

/* The real-time priority that is in effect, from the 18th field. */
static long priority_of(pid_t thread)
{
    const char *at = strrchr(read_text("/proc/self/task/%d/stat", thread), ')');
    for (int field = 2; field < 18; field++)
        at = strchr(at + 1, ' ');
    long shown = strtol(at, NULL, 10);
    return shown < 0 ? -1 - shown : NORMAL;
}

static void hold_until_dismissed(long priority)
{
    struct sched_param parameters;
    set_priority(priority);
    CHECK_EQ(pthread_mutex_lock(&mutexes[0]), 0);
    owner = gettid();
    semaphore_take(&dismissal);
    MUST(sched_getparam(0, &parameters));
    CHECK_EQ(parameters.sched_priority, priority);
    CHECK_EQ(pthread_mutex_unlock(&mutexes[0]), 0);
    CHECK_EQ(priority_of(gettid()), priority);
}

static pthread_t owner_start(long priority)
{
    pthread_t thread = thread_start(hold_until_dismissed, priority);
    AWAIT(owner);
    return thread;
}

static void dismiss(pthread_t thread)
{
    sem_post(&dismissal);
    thread_join(thread);
}

static void pass_through(long priority)
{
    set_priority(priority);
    CHECK_EQ(pthread_mutex_lock(&mutexes[0]), 0);
    long seen = counter;
    reschedule();
    counter = seen + 1;
    CHECK_EQ(pthread_mutex_unlock(&mutexes[0]), 0);
}

static void check_inheritance(long priority)
{
    create(false);
    pthread_t holder = owner_start(priority), waiter = thread_start(pass_through, HIGH);
    AWAIT(priority_of(owner) == HIGH);
    dismiss(holder);
    thread_join(waiter);
}

CASE(real_time_owner_inherits)
{
    check_inheritance(LOW);
}

CASE(ordinary_owner_inherits)
{
    check_inheritance(NORMAL);
}

CASE(owner_inherits_from_another_process)
{
    create(true);
    pthread_t holder = owner_start(NORMAL);
    thread_run(set_priority, HIGH);
    pid_t waiter = child_start(pass_through, HIGH);
    AWAIT(priority_of(owner) == HIGH);
    dismiss(holder);
    child_join(waiter);
}

static void hold_second_and_want_first(long index UNUSED)
{
    CHECK_EQ(pthread_mutex_lock(&mutexes[1]), 0);
    pass_through(NORMAL);
    CHECK_EQ(pthread_mutex_unlock(&mutexes[1]), 0);
}

static void want_second(long priority)
{
    set_priority(priority);
    CHECK_EQ(pthread_mutex_lock(&mutexes[1]), 0);
    CHECK_EQ(pthread_mutex_unlock(&mutexes[1]), 0);
}

CASE(priority_passes_along_a_chain)
{
    create(false);
    pthread_t holder = owner_start(NORMAL), middle = thread_start(hold_second_and_want_first, 0);
    AWAIT(mutexes[0].__data.__lock & FUTEX_WAITERS);
    pthread_t waiter = thread_start(want_second, HIGH);
    AWAIT(priority_of(owner) == HIGH);
    dismiss(holder);
    thread_join(middle);
    thread_join(waiter);
}

static atomic_bool was_interrupted;

static void note_interruption(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    was_interrupted = true;
}

static void give_up(long priority)
{
    set_priority(priority);
    struct timespec deadline = deadline_in(CLOCK_REALTIME, 3 * MS);
    CHECK_EQ(pthread_mutex_timedlock(&mutexes[0], &deadline), ETIMEDOUT);
    check_reached(CLOCK_REALTIME, deadline);
}

CASE(lender_may_time_out_or_take_a_signal)
{
    create(false);
    handle(SIGUSR1, note_interruption, 0);
    pthread_t holder = owner_start(LOW);
    thread_run(give_up, HIGH);
    CHECK_EQ(priority_of(owner), LOW);

    pthread_t waiter = thread_start(pass_through, HIGH);
    AWAIT(priority_of(owner) == HIGH);
    CHECK_EQ(pthread_kill(waiter, SIGUSR1), 0);
    AWAIT(was_interrupted && priority_of(owner) == HIGH);
    dismiss(holder);
    thread_join(waiter);
}

static void pass_at_some_priority(long index)
{
    pass_through(index % (HIGH + 1));
}

CASE(every_lender_gets_its_turn)
{
    create(false);
    pthread_t holder = owner_start(NORMAL);
    Crowd crowd = crowd_start(CROWD, pass_at_some_priority);
    AWAIT(priority_of(owner) == HIGH);
    settle();
    dismiss(holder);
    crowd_join(crowd);
    CHECK_EQ(counter, CROWD);
}

static pthread_mutex_t orphan;
static sem_t has_recovered;

static void lock_and_end(long expected)
{
    CHECK_EQ(pthread_mutex_lock(&orphan), expected);
}

static void recover_and_end(long unused UNUSED)
{
    CHECK_EQ(pthread_mutex_trylock(&orphan), EOWNERDEAD);
    CHECK_EQ(pthread_mutex_consistent(&orphan), 0);
    sem_post(&has_recovered);
    settle();
}

CASE(lock_that_a_try_recovered_is_handed_on_when_its_owner_ends)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&orphan, &attributes);
    sem_init(&has_recovered, false, 0);
    thread_run(lock_and_end, 0);
    pthread_t owner = thread_start(recover_and_end, 0);
    semaphore_take(&has_recovered);
    lock_and_end(EOWNERDEAD);
    thread_join(owner);
}

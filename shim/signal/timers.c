/* The kernel's timer signals the deputy, which posts to the Thread. A Thread whose processor time a
 * timer counts is bound, so that the kernel can count it. */
#include "shim/signal/timers.h"

#include "runtime/cpu_time.h"
#include "runtime/home.h"
#include "runtime/pool.h"
#include "shim/signal/queue.h"
#include "shim/signal/service.h"
#include "shim/thread/bind.h"
#include "shim/thread/cpu_clock.h"
#include "shim/thread/wait.h"

typedef struct Record {
    struct Record *next;
    int id, overrun;
    int target, signal; /* Zero if the kernel signals the process. */
    int measured;       /* The Thread whose clock it runs on, if any. */
} Record;

static PER_RUN struct {
    Lock lock;
    Pool pool;
    Record *chains[256];
    _Atomic bool is_in_use;
} timers;

/* Returns with the lock held. */
static Record **lock_link(int id)
{
    lock_take(&timers.lock);
    Record **link = &timers.chains[(unsigned)id % COUNT_OF(timers.chains)];
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

static Record look_up(int id)
{
    Record **link = lock_link(id), record = *link ? **link : (Record){0};
    lock_drop(&timers.lock);
    return record;
}

void timers_relay(void)
{
    siginfo_t info;
    while (real_dequeue(SIGNAL_BIT(SIGNAL_RELAY), &info) && info.si_code == SI_TIMER) {
        Record record = look_up(info.si_timerid);
        Thread *thread = record.target ? thread_lock_by_id(record.target) : NULL;
        if (!thread)
            continue;
        info.si_signo = record.signal;
        queue_post(thread, &info);
        lock_drop(&thread->lock);
        return; /* One at a time, so that a fast timer cannot starve the service's other work. */
    }
}

void timers_note_taken(const siginfo_t *info)
{
    if (info->si_code != SI_TIMER || !timers.is_in_use)
        return;
    Record *record = *lock_link(info->si_timerid);
    if (record)
        record->overrun = info->si_overrun;
    lock_drop(&timers.lock);
}

static long aim_at_deputy(struct sigevent *event, Record *record)
{
    Thread *thread = thread_lock_by_id(event->_sigev_un._tid);
    if (!thread)
        return -EINVAL;
    record->target = PEEK(thread->tid);
    lock_drop(&thread->lock);
    record->signal = event->sigev_signo;
    if (record->signal < 1 || record->signal > SIGNAL_MAX)
        return -EINVAL;
    M *deputy = home_relieve_leader();
    event->sigev_signo = SIGNAL_RELAY;
    event->_sigev_un._tid = deputy ? PEEK(deputy->tid) : 0;
    return deputy ? 0 : -EAGAIN;
}

static long create(Call *call, Record *record)
{
    clockid_t clock = (clockid_t)call->arg[0];
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL};
    if (call->arg[1] && COPY_IN(event, call->arg[1]))
        return -EFAULT;
    long error = event.sigev_notify == SIGEV_THREAD_ID ? aim_at_deputy(&event, record) : 0;
    if (!error && (record->measured = cpu_clock_owner(call->thread, clock))) {
        long home = bind_by_id(record->measured, BOUND_PRIVATE);
        clock = cpu_time_clock((int)home);
        error = home > 0 ? 0 : home == -ESRCH ? -EINVAL : home;
    }
    if (!error)
        error = TRY(call->thread, timer_create, clock, call->arg[1] ? (long)&event : 0,
                    (long)&record->id);
    if (!error && (error = COPY_OUT(call->arg[2], record->id)))
        SYS(timer_delete, record->id);
    return error;
}

long sys_timer_create(Call *call)
{
    Record *record = pool_take(&timers.pool, sizeof *record);
    if (!record)
        return -EAGAIN;
    long error = create(call, record);
    if (error || (!record->target && !record->measured)) {
        pool_give(&timers.pool, record);
        return error;
    }
    timers.is_in_use = true;
    *lock_link(record->id) = record;
    lock_drop(&timers.lock);
    return 0;
}

/* A Thread's clock was running before its home's began. */
long sys_timer_settime(Call *call)
{
    struct itimerspec setting;
    Nanos when;
    int measured = call->arg[1] & TIMER_ABSTIME ? look_up((int)call->arg[0]).measured : 0;
    Thread *thread = NULL;
    if (measured && !COPY_IN(setting, call->arg[2]) &&
        !timespec_read((long)&setting.it_value, &when) && when &&
        (thread = thread_lock_by_id(measured))) {
        when -= cpu_time_read(&thread->g) - clock_read(cpu_time_clock(PEEK(thread->g.home)->tid));
        lock_drop(&thread->lock);
        setting.it_value = to_timespec(nanos_max(1, when));
        call->arg[2] = (long)&setting;
    }
    return real_call(call);
}

long sys_timer_getoverrun(Call *call)
{
    Record record = look_up((int)call->arg[0]);
    return record.target ? record.overrun : real_call(call);
}

long sys_timer_delete(Call *call)
{
    Record **link = lock_link((int)call->arg[0]), *record = *link;
    if (record)
        *link = record->next;
    lock_drop(&timers.lock);
    if (record)
        pool_give(&timers.pool, record);
    return real_try(call->thread, call->number, call->arg);
}

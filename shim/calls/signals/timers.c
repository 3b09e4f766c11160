/* The kernel's timer signals the second service M, which posts to the Thread. A Thread whose
 * processor time a timer counts is bound, so that the kernel can count it. */
#include "shim/calls/signals/timers.h"

#include "shim/base/deadline.h"
#include "shim/base/text.h"
#include "shim/base/user_memory.h"
#include "shim/core/call/real.h"
#include "shim/core/signal/action.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/queue.h"
#include "shim/core/signal/sealed.h"
#include "shim/core/signal/state.h"
#include "shim/core/signal/timer_records.h"
#include "shim/core/thread/binding.h"

/* Held while an expiry is on its way from the kernel to its Thread's queue. */
static PER_RUN Lock relay_lock;

static bool take_expiry(siginfo_t *info)
{
    if (!is_sealed())
        return real_dequeue(SIGNAL_BIT(SIGNAL_RELAY), info);
    bool is_found = sealed_take(info);
    if (action_effect(SIGNAL_RELAY) == EFFECT_HANDLER)
        sealed_open(SIGNAL_BIT(SIGNAL_RELAY));
    return is_found;
}

/* One at a time, so that a fast timer cannot starve the service's other work. */
void timers_relay(void)
{
    siginfo_t info;
    lock_take(&relay_lock);
    if (take_expiry(&info) && info.si_code == SI_TIMER) {
        TimerRecord record = timer_record_find(info.si_timerid);
        info.si_signo = record.signal;
        if (record.target)
            queue_post_by_id(record.target, &info);
    }
    lock_drop(&relay_lock);
}

/* A program may count on no signal coming from a timer that it has stopped. */
long sys_set_process_timer(Call *call)
{
    long result = real_call(call);
    process_route_arrivals();
    return result;
}

/* Returns once no earlier expiry is on its way. `withdraws` drops one that its Thread blocks. */
static void settle(TimerRecord record, bool withdraws)
{
    lock_take(&relay_lock);
    Thread *thread = withdraws ? thread_lock_by_id(record.target) : NULL;
    if (thread && signal_mask(thread) & SIGNAL_BIT(record.signal))
        queue_discard_expiry(thread, record.signal, record.id);
    if (thread)
        lock_drop(&thread->lock);
    lock_drop(&relay_lock);
}

/* Sets or deletes a timer. */
static long change(Call *call, TimerRecord record)
{
    if (!record.target)
        return sys_set_process_timer(call);
    long result = real_call(call);
    settle(record, call->number == SYS_timer_delete && !result);
    return result;
}

static long aim_at_service(struct sigevent *event, TimerRecord *record)
{
    Thread *thread = thread_lock_by_id(event->_sigev_un._tid);
    if (!thread)
        return -EINVAL;
    int tid = PEEK(thread->tid);
    lock_drop(&thread->lock);
    if (is_sealed()) {
        event->_sigev_un._tid = thread_stand_in(tid);
        return 0;
    }
    record->target = tid;
    record->signal = event->sigev_signo;
    if (record->signal < 1 || record->signal > SIGNAL_MAX)
        return -EINVAL;
    M *service = home_relieve_leader();
    event->sigev_signo = SIGNAL_RELAY;
    event->_sigev_un._tid = service ? m_tid(service) : 0;
    return service ? 0 : -EAGAIN;
}

static bool is_process_clock(clockid_t clock)
{
    return clock == CLOCK_PROCESS_CPUTIME_ID || (clock < 0 && !(clock & CLOCK_PER_THREAD));
}

static long create(Call *call, TimerRecord *record)
{
    clockid_t clock = (clockid_t)call->arg[0];
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL};
    if (call->arg[1] && COPY_IN(event, call->arg[1]))
        return -EFAULT;
    if (call->arg[1] && event.sigev_notify == SIGEV_SIGNAL && is_process_clock(clock))
        cpu_timer_signals |= signal_set_of(event.sigev_signo);
    long error = event.sigev_notify == SIGEV_THREAD_ID ? aim_at_service(&event, record) : 0;
    if (!error && (record->measured = thread_of_clock(call->thread, clock))) {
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
    TimerRecord *record = timer_record_new();
    if (!record)
        return -EAGAIN;
    long error = create(call, record);
    if (error || (!record->target && !record->measured)) {
        timer_record_discard(record);
        return error;
    }
    timer_record_add(record);
    return 0;
}

static bool is_valid_setting(long address)
{
    Nanos time;
    return !timespec_read(address + offsetof(struct itimerspec, it_interval), &time) &&
           !timespec_read(address + offsetof(struct itimerspec, it_value), &time);
}

/* A Thread's clock was running before its home's began. */
long sys_timer_settime(Call *call)
{
    struct itimerspec setting;
    Nanos when;
    TimerRecord record = timer_record_find((int)call->arg[0]);
    int measured = call->arg[1] & TIMER_ABSTIME ? record.measured : 0;
    Thread *thread = NULL;
    if (measured && !COPY_IN(setting, call->arg[2]) &&
        !timespec_read((long)&setting.it_value, &when) && when &&
        (thread = thread_lock_by_id(measured))) {
        when -= cpu_time_read(thread_g(thread)) -
                clock_read(cpu_time_clock(m_tid(home_of(thread_g(thread)))));
        lock_drop(&thread->lock);
        setting.it_value = to_timespec(nanos_max(1, when));
        call->arg[2] = (long)&setting;
    }
    /* First, since afterwards an expiry may be the new setting's. */
    if (record.target && is_valid_setting(call->arg[2])) {
        settle(record, true);
        timer_record_set_overrun(record.id, 0);
    }
    return change(call, record);
}

long sys_timer_getoverrun(Call *call)
{
    TimerRecord record = timer_record_find((int)call->arg[0]);
    return record.target ? record.overrun : real_call(call);
}

long sys_timer_delete(Call *call)
{
    long result = change(call, timer_record_find((int)call->arg[0]));
    if (!result)
        timer_record_remove((int)call->arg[0]);
    return result;
}

typedef struct Survey {
    uint64_t signal;
    bool measures_thread;
} Survey;

/* Each timer's `signal` line comes before its `notify` line. */
static void visit_timer(const char *line, void *arg)
{
    Survey *survey = arg;
    uint64_t number;
    if (text_skip(&line, "signal: ")) {
        text_read_number(&line, 10, &survey->signal);
    } else if (text_skip(&line, "notify: ")) {
        line = text_find(line, '/');
        if (text_skip(&line, "/tid"))
            early_timer_signals |= signal_set_of((int)survey->signal);
    } else if (text_skip(&line, "ClockID: -") && text_read_number(&line, 10, &number) &&
               number <= INT32_MAX && -(clockid_t)number & CLOCK_PER_THREAD) {
        survey->measures_thread = true;
    }
}

bool timers_survey(void)
{
    Survey survey = {0};
    text_each_line("/proc/self/timers", visit_timer, &survey);
    return survey.measures_thread;
}

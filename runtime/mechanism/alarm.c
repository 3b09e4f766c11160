/* A timer's starter adds it and then reads the alarm. Whoever answers the alarm clears it and then
 * reads the timers. So one of them covers the timer. A timer that is stopped leaves the alarm as it
 * is: most time-outs never fire, and one needless wake-up costs less than a call for each. */
#include "runtime/mechanism/alarm.h"

#include "runtime/poller/poller.h"

void alarm_cover(Group *group, Nanos due)
{
    Nanos when = alarm_latest(due);
    atomic_thread_fence(memory_order_seq_cst);
    if (LIKELY(alarm_time(group) <= when))
        return;
    lock_take(&group->alarm_lock);
    if (when < alarm_time(group)) {
        group->alarm = when;
        chaos_window();
        poller_set_alarm(group->poller, when);
    }
    lock_drop(&group->alarm_lock);
}

void alarm_clear(Group *group)
{
    group->alarm = FOREVER;
    chaos_window();
}

void alarm_cover_all(Group *group)
{
    Nanos earliest = FOREVER;
    FOR_EACH_P (p, group)
        earliest = nanos_min(earliest, atomic_load(&p->timers.earliest));
    alarm_cover(group, earliest);
}

/* A timer's starter adds it and then reads the alarm. Whoever answers the alarm clears it and then
 * reads the timers. So one of them covers the timer. A timer that is stopped leaves the alarm as it
 * is: most time-outs never fire, and one needless wake-up costs less than a call for each. */
#include "runtime/mechanism/alarm.h"

#include "runtime/mechanism/model.h"
#include "runtime/poller/poller.h"

static PER_RUN struct {
    OWN_LINE _Atomic Nanos before_forever; /* So that zero is no alarm. */
    Lock lock;
} setting;

Nanos alarm_time(void)
{
    return FOREVER - atomic_load(&setting.before_forever);
}

void alarm_cover(Nanos when)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (LIKELY(alarm_time() <= when))
        return;
    lock_take(&setting.lock);
    if (when < alarm_time()) {
        setting.before_forever = FOREVER - when;
        chaos_window();
        poller_set_alarm(when);
    }
    lock_drop(&setting.lock);
}

void alarm_clear(void)
{
    setting.before_forever = 0;
    chaos_window();
}

void alarm_cover_all(void)
{
    Nanos earliest = FOREVER;
    FOR_EACH_P (p)
        earliest = nanos_min(earliest, atomic_load(&p->timers.earliest));
    alarm_cover(earliest);
}

#include "shim/core/signal/timer_records.h"

#include "shim/base/pool.h"

static PER_RUN struct {
    Lock lock;
    Pool pool;
    TimerRecord *chains[256];
    _Atomic bool is_in_use;
} timers;

/* Returns with the lock held. */
static TimerRecord **lock_link(int id)
{
    lock_take(&timers.lock);
    TimerRecord **link = &timers.chains[(unsigned)id % COUNT_OF(timers.chains)];
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

TimerRecord timer_record_find(int id)
{
    TimerRecord **link = lock_link(id), record = *link ? **link : (TimerRecord){0};
    lock_drop(&timers.lock);
    return record;
}

void timer_record_set_overrun(int id, int overrun)
{
    TimerRecord *record = *lock_link(id);
    if (record)
        record->overrun = overrun;
    lock_drop(&timers.lock);
}

void timers_note_taken(const siginfo_t *info)
{
    if (info->si_code == SI_TIMER && timers.is_in_use)
        timer_record_set_overrun(info->si_timerid, info->si_overrun);
}

TimerRecord *timer_record_new(void)
{
    return pool_take_with_reserve(&timers.pool, sizeof(TimerRecord));
}

void timer_record_discard(TimerRecord *record)
{
    pool_give(&timers.pool, record);
}

void timer_record_add(TimerRecord *record)
{
    timers.is_in_use = true;
    *lock_link(record->id) = record;
    lock_drop(&timers.lock);
}

void timer_record_remove(int id)
{
    TimerRecord **link = lock_link(id), *record = *link;
    if (record)
        *link = record->next;
    lock_drop(&timers.lock);
    if (record)
        pool_give(&timers.pool, record);
}

bool timer_records_have_target(int tid)
{
    bool is_found = false;
    lock_take(&timers.lock);
    for (size_t i = 0; i < COUNT_OF(timers.chains); i++)
        for (const TimerRecord *record = timers.chains[i]; record; record = record->next)
            is_found |= record->target == tid;
    lock_drop(&timers.lock);
    return is_found;
}

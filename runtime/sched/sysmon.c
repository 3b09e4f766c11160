/* Sysmon's life: when it looks, and when it sleeps. watch.c has what it does at each look. */
#include "runtime/sched/sysmon.h"

#include "runtime/sched/m.h"
#include "runtime/sched/monopoly.h"
#include "runtime/sched/watch.h"

static PER_RUN struct {
    M *m;
    OWN_LINE _Atomic bool is_dormant;
    OWN_LINE Lock job_lock;
    void (*_Atomic job)(void *);
    void *job_arg;
    Note job_done;
    _Atomic bool must_stop;
} sysmon;

/* Every park reads this line, so it is written only when the value changes. */
static void renew_stamp(void)
{
    Stamp now = (Stamp)(clock_now() >> STAMP_SHIFT);
    if (PEEK(sched.stamp) != now)
        POKE(sched.stamp, now);
}

static bool is_quiet(void)
{
    return atomic_load(&sched.idle_p_count) == sched.config.procs &&
           !atomic_load(&sched.global.count) && !atomic_load(&sched.expired.count) &&
           atomic_load(&sched.poller_until);
}

/* Sysmon sets the flag and then counts idle Ps; sysmon_rouse's callers do the reverse. */
static void lie_dormant(M *m)
{
    atomic_store(&sysmon.is_dormant, true);
    chaos_window();
    if (is_quiet())
        note_sleep(&m->note, FOREVER);
    atomic_store(&sysmon.is_dormant, false);
}

static void run_job(void)
{
    void (*job)(void *) = atomic_load(&sysmon.job);
    if (job) {
        job(sysmon.job_arg);
        atomic_store(&sysmon.job, NULL);
        note_wake(&sysmon.job_done);
    }
}

static void monitor(M *m)
{
    note_sleep(&m->note, FOREVER);
    while (!atomic_load(&sysmon.must_stop)) {
        run_job();
        renew_stamp();
        Verdict verdict = watch_look();
        monopoly_sleep(m);
        if (verdict.deserves_monopoly)
            monopoly_offer();
        /* Rousing costs a worker a system call, so stay up for as long as the Ps keep busy. */
        if (verdict.saw_no_work && is_quiet())
            lie_dormant(m);
        else
            note_sleep(&m->note, verdict.next_look);
        monopoly_wake(m);
    }
    m_exit(m);
}

bool sysmon_start(void)
{
    renew_stamp();
    atomic_store(&sysmon.is_dormant, true);
    sysmon.m = m_new(M_SERVICE);
    return sysmon.m && m_start(sysmon.m, monitor);
}

void sysmon_stop(void)
{
    int tid = atomic_load(&sysmon.m->tid);
    atomic_store(&sysmon.must_stop, true);
    note_wake(&sysmon.m->note);
    m_join(sysmon.m, tid);
}

void sysmon_rouse(void)
{
    if (!atomic_load(&sysmon.is_dormant))
        return;
    renew_stamp(); /* A G may park before sysmon is up. */
    if (atomic_exchange(&sysmon.is_dormant, false))
        note_wake(&sysmon.m->note);
}

void sysmon_run(void (*job)(void *), void *arg)
{
    lock_take(&sysmon.job_lock);
    sysmon.job_arg = arg;
    atomic_store(&sysmon.job, job);
    note_wake(&sysmon.m->note);
    note_sleep(&sysmon.job_done, FOREVER);
    lock_drop(&sysmon.job_lock);
}

M *sysmon_m(void)
{
    return sysmon.m;
}

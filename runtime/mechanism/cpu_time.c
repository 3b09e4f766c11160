/* Reading a thread's clock costs more than a switch. So until somebody asks for a G's time, a short
 * run is charged by the wall clock, and the M's own clock is read once in each MARK_PERIOD of
 * running. That keeps a long run from being charged for the time that its M was blocked or set
 * aside. */
#include "runtime/mechanism/cpu_time.h"

#define MARK_PERIOD MILLISECOND
#define RECENT (2 * MICROSECOND)
#define UNSEEN_RUN ((Nanos)100)

Nanos m_cpu_time(M *m)
{
    return clock_read(cpu_time_clock(PEEK(m->tid)));
}

bool m_is_on_processor(M *m)
{
    Nanos before = m_cpu_time(m);
    return m_cpu_time(m) != before;
}

Nanos run_cpu_time(M *m, Nanos total)
{
    Nanos used = total - PEEK(m->run.cpu_mark) - PEEK(m->run.unmarked);
    return nanos_max(0, nanos_min(used, clock_now() - PEEK(m->run.start)));
}

static COLD Nanos mark(M *m)
{
    Nanos total = clock_read(CLOCK_THREAD_CPUTIME_ID), used = run_cpu_time(m, total);
    POKE(m->run.cpu_mark, total);
    POKE(m->run.unmarked, 0);
    return used;
}

Nanos run_charge(M *m, G *g, Nanos now)
{
    Nanos used = now - PEEK(m->run.start), unmarked = PEEK(m->run.unmarked) + used;
    if (LIKELY(unmarked < MARK_PERIOD))
        POKE(m->run.unmarked, unmarked);
    else
        used = mark(m);
    run_restart(m, now);
    if (!g->is_meter_running)
        POKE(g->cpu_time, PEEK(g->cpu_time) + used);
    return used;
}

/* The calling M's clock. The kernel cannot have set it aside and brought it back within one switch
 * of Gs, so a reading that recent serves the next G too. */
static Nanos read_own_clock(M *m)
{
    Nanos age = clock_now() - m->run.read_at;
    if (age <= RECENT)
        return m->run.reading + age;
    m->run.reading = clock_read(CLOCK_THREAD_CPUTIME_ID);
    m->run.read_at = clock_now();
    return m->run.reading;
}

void cpu_time_switch_in(G *g)
{
    sched.config.meter(g, true);
    lock_take(&g->meter_lock);
    g->meter_start = read_own_clock(m_current());
    g->is_meter_running = true;
    lock_drop(&g->meter_lock);
}

void cpu_time_switch_out(G *g)
{
    sched.config.meter(g, false);
    lock_take(&g->meter_lock);
    g->cpu_time += read_own_clock(m_current()) - g->meter_start;
    g->is_meter_running = false;
    lock_drop(&g->meter_lock);
}

void cpu_time_meter(G *g)
{
    POKE(g->metered, true);
    if (g == g_current() && !g->is_meter_running) {
        run_charge(m_current(), g, clock_now());
        cpu_time_switch_in(g);
    }
}

/* With the meter's lock. A run may be charged less than an estimate, and a clock never goes back.
 */
static Nanos show(G *g, Nanos time)
{
    return g->cpu_time_shown = nanos_max(time, g->cpu_time_shown);
}

ON_CALL_PATH Nanos cpu_time_read(G *g)
{
    cpu_time_meter(g);
    if (g != g_current())
        return cpu_time_estimate(g);
    /* Only the G itself changes these, so the call needs no lock. */
    struct timespec total = {0};
    SYS(clock_gettime, CLOCK_THREAD_CPUTIME_ID, &total);
    Nanos time = PEEK(g->cpu_time) + UNSEEN_RUN + from_timespec(total) - g->meter_start;
    lock_take(&g->meter_lock);
    time = show(g, time);
    lock_drop(&g->meter_lock);
    return time;
}

Nanos cpu_time_estimate(G *g)
{
    lock_take(&g->meter_lock);
    /* A brisk P charges only some of its runs, yet a G's time must not read as none at all. */
    Nanos time = PEEK(g->cpu_time) + UNSEEN_RUN;
    M *m = PEEK(g->m);
    if (g->is_meter_running)
        time += m_cpu_time(m) - g->meter_start;
    else if (m)
        time += run_cpu_time(m, m_cpu_time(m));
    time = show(g, time);
    lock_drop(&g->meter_lock);
    return time;
}

Nanos cpu_time_bound(void)
{
    M *m = m_current();
    G *g = g_current();
    if (m->p && PEEK(m->p->is_brisk))
        return PEEK(g->cpu_time);
    return PEEK(g->cpu_time) + clock_now() - PEEK(m->run.start);
}

/* Reading a thread's clock costs more than a switch. So a G's time is estimated from sysmon's
 * samples until somebody asks for it, and only then measured at every switch. */
#include "runtime/sched/cpu_time.h"

#include "runtime/sched/model.h"

#define UNSEEN_RUN ((Nanos)100)

void cpu_time_switch_in(G *g)
{
    lock_take(&g->meter_lock);
    g->meter_start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    g->is_meter_running = true;
    lock_drop(&g->meter_lock);
}

void cpu_time_switch_out(G *g)
{
    lock_take(&g->meter_lock);
    g->cpu_time += clock_read(CLOCK_THREAD_CPUTIME_ID) - g->meter_start;
    g->is_meter_running = false;
    lock_drop(&g->meter_lock);
}

void cpu_time_meter(G *g)
{
    /* Samples miss a G that has run only briefly, yet its time must not read as none at all. */
    if (!PEEK(g->metered) && !atomic_exchange(&g->metered, true))
        g->cpu_time += (PEEK(g->parks) + 1) * UNSEEN_RUN;
    if (g == g_current() && !g->is_meter_running)
        cpu_time_switch_in(g);
}

Nanos cpu_time_read(G *g)
{
    cpu_time_meter(g);
    return cpu_time_estimate(g);
}

Nanos cpu_time_estimate(G *g)
{
    lock_take(&g->meter_lock);
    Nanos time = PEEK(g->cpu_time);
    if (g->is_meter_running)
        time += clock_read(cpu_time_clock(PEEK(PEEK(g->m)->tid))) - g->meter_start;
    lock_drop(&g->meter_lock);
    return time;
}

Nanos cpu_time_sample(M *m, G *g, Nanos elapsed)
{
    Nanos total = clock_read(cpu_time_clock(PEEK(m->tid)));
    Nanos used = nanos_max(0, nanos_min(total - PEEK(m->sampled_cpu_time), elapsed));
    POKE(m->sampled_cpu_time, total);
    if (g) {
        lock_take(&g->meter_lock);
        if (!g->is_meter_running && PEEK(g->m) == m)
            g->cpu_time += used;
        lock_drop(&g->meter_lock);
    }
    return used;
}

bool cpu_time_is_charged(G *g)
{
    return PEEK(g->cpu_time);
}

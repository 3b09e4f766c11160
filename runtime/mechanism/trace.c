/* A ring's writer is whoever owns its P, so whatever passes the P on also orders the writers. That
 * of the runs outside the Ps has a lock. A full ring drops the new event: the
 * scheduler never waits for the reader. */
#include "runtime/mechanism/trace.h"

#include "runtime/mechanism/m.h"
#include "runtime/mechanism/procs.h"

enum { RING_EVENTS = 1 << 14 };

typedef struct Track {
    OWN_LINE _Atomic uint32_t written;
    G *_Atomic running;
    _Atomic Nanos since;
    _Atomic uint64_t dropped;
    OWN_LINE _Atomic uint32_t read;
    OWN_LINE TraceEvent ring[RING_EVENTS];
} Track;

static PER_RUN _Atomic bool trace_is_enabled;
static PER_RUN Track *tracks;
static PER_RUN Lock outside_lock;
static PER_RUN void (*describe_g)(G *, TraceLabel *);

bool trace_enable(void (*describe)(G *, TraceLabel *))
{
    tracks = run_pages_map((TRACE_OUTSIDE + 1) * sizeof *tracks);
    if (!tracks)
        return false;
    describe_g = describe;
    P *p = p_claim(m_current());
    if (p)
        trace_run_begin(p, g_current());
    trace_is_enabled = true;
    p_unclaim(m_current());
    return true;
}

void trace_disable(void)
{
    trace_is_enabled = false;
}

bool trace_is_on(void)
{
    return UNLIKELY(PEEK(trace_is_enabled));
}

static void record(Track *track, G *g, TraceEvent event)
{
    uint32_t written = PEEK(track->written);
    /* Pairs with the store in trace_drain. */
    if (written - atomic_load_explicit(&track->read, memory_order_acquire) == RING_EVENTS) {
        POKE(track->dropped, PEEK(track->dropped) + 1);
        return;
    }
    describe_g(g, &event.label);
    track->ring[written % RING_EVENTS] = event;
    /* Pairs with the load in trace_drain. */
    atomic_store_explicit(&track->written, written + 1, memory_order_release);
}

COLD void trace_run_begin(P *p, G *g)
{
    Track *track = &tracks[p->id];
    POKE(track->since, clock_now());
    /* Pairs with trace_peek_run. */
    atomic_store_explicit(&track->running, g, memory_order_release);
}

COLD void trace_run_end(P *p, Stop stop)
{
    Track *track = &tracks[p->id];
    G *g = PEEK(track->running);
    POKE(track->running, NULL);
    if (g)
        record(track, g,
               (TraceEvent){.start = PEEK(track->since), .end = clock_now(), .stop = stop});
}

COLD void trace_steal(P *p, P *victim, G *g)
{
    Nanos now = clock_now();
    record(&tracks[p->id], g,
           (TraceEvent){.start = now, .end = now, .is_steal = true, .victim = victim->id});
}

COLD void trace_outside_begin(M *m, G *g)
{
    m->outside_g = g;
    m->outside_since = clock_now();
}

COLD void trace_outside_end(M *m, Stop stop)
{
    TraceEvent run = {.start = m->outside_since, .end = clock_now(), .stop = stop, .m = m->number};
    lock_take(&outside_lock);
    if (m->outside_g)
        record(&tracks[TRACE_OUTSIDE], m->outside_g, run);
    lock_drop(&outside_lock);
}

void trace_drain(unsigned p, void (*visit)(unsigned, const TraceEvent *))
{
    Track *track = &tracks[p];
    uint32_t end = atomic_load(&track->written);
    for (uint32_t next = PEEK(track->read); next != end; next++) {
        visit(p, &track->ring[next % RING_EVENTS]);
        /* Pairs with the load in record. */
        atomic_store_explicit(&track->read, next + 1, memory_order_release);
    }
}

void trace_visit_unfinished(void (*visit)(unsigned, const TraceEvent *))
{
    TraceEvent run = {.stop = STOP_NOT_YET};
    for (unsigned p = 0; p < sched.p_count; p++) {
        Track *track = &tracks[p];
        G *g = atomic_load(&track->running);
        run.start = atomic_load(&track->since);
        run.end = clock_now();
        if (g)
            describe_g(g, &run.label);
        if (g && atomic_load(&track->running) == g)
            visit(p, &run);
    }
    for (M *m = m_first(); m; m = m->all_next) {
        Group *group = m->group; /* Once, since the M may be reused meanwhile. */
        lock_take(&group->lock);
        G *g = PEEK(m->outside) ? m->outside_g : NULL;
        run.start = m->outside_since;
        lock_drop(&group->lock);
        if (!g)
            continue;
        run.end = clock_now();
        run.m = m->number;
        describe_g(g, &run.label);
        visit(TRACE_OUTSIDE, &run);
    }
}

uint64_t trace_dropped(void)
{
    uint64_t dropped = PEEK(tracks[TRACE_OUTSIDE].dropped);
    for (unsigned p = 0; p < sched.p_count; p++)
        dropped += PEEK(tracks[p].dropped);
    return dropped;
}

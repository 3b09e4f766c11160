/* The writing is left to kernel threads that run no G, so that a slow disk holds up no P, and
 * neither a G's seccomp filter nor its pending signals come to know of it. */
#include "shim/entry/trace/timeline.h"

#include <string.h>

#include "runtime/machine.h"
#include "shim/core/thread/thread.h"
#include "shim/entry/trace/file.h"
#include "shim/entry/trace/json.h"

#define DRAIN_PERIOD (10 * MILLISECOND)

enum { BUFFER_SIZE = 64 * ARCH_PAGE };

static PER_RUN struct {
    Lock lock; /* Guards the rest, and makes its holder the rings' reader. */
    Text unwritten;
    bool is_over;
    uint8_t is_named[(UINT16_MAX + 1) / 8]; /* A bit for each track. */
} timeline;

/* Without the Thread's lock: a name that is being changed may be torn, and is still text. */
static void describe(G *g, TraceLabel *label)
{
    Thread *thread = thread_of(g);
    label->id = thread->id;
    label->activity = PEEK(g_context(g)->last_call);
    memcpy(label->name, thread->name, sizeof label->name);
}

static void write_out(void)
{
    Text *text = &timeline.unwritten;
    size_t body_length = text->length;
    json_add_tail(text, trace_dropped());
    if (!timeline.is_over && !trace_file_extend(text, body_length)) {
        timeline.is_over = true;
        trace_disable();
    }
    text->length = 0;
}

static Text *room_for_piece(void)
{
    if (timeline.unwritten.length + 2 * JSON_PIECE_MAX > BUFFER_SIZE)
        write_out();
    return &timeline.unwritten;
}

static void name_track(unsigned track)
{
    uint8_t *bits = &timeline.is_named[track / 8], bit = 1 << track % 8;
    if (!(*bits & bit))
        json_add_track(room_for_piece(), process_id, track);
    *bits |= bit;
}

static void add_event(unsigned p, const TraceEvent *event)
{
    unsigned track = p == TRACE_OUTSIDE ? p + event->m : p;
    name_track(track);
    json_add_event(room_for_piece(), process_id, track, event);
}

/* Returns whether there is more to come. */
static bool drain(bool is_last)
{
    lock_take(&timeline.lock);
    for (unsigned p = 0; p < sched_shard_count(); p++)
        trace_drain(p, add_event);
    trace_drain(TRACE_OUTSIDE, add_event);
    if (is_last)
        trace_visit_unfinished(add_event);
    if (timeline.unwritten.length)
        write_out();
    bool is_over = timeline.is_over |= is_last;
    lock_drop(&timeline.lock);
    return !is_over;
}

static void keep_draining(M *m)
{
    while (drain(false))
        m_sleep(m, clock_now() + DRAIN_PERIOD);
}

static void drain_job(void *is_last)
{
    drain(*(bool *)is_last);
}

void timeline_flush(void)
{
    if (trace_is_on())
        sysmon_run(drain_job, &(bool){false});
}

void timeline_finish(void)
{
    if (trace_is_on())
        sysmon_run(drain_job, &(bool){true});
}

void timeline_start(void)
{
    if (!trace_file_is_open())
        return;
    timeline.unwritten = (Text){.chars = run_pages_map(BUFFER_SIZE), .capacity = BUFFER_SIZE};
    if (!timeline.unwritten.chars || !trace_enable(describe)) {
        trace_file_complain("memory is short");
        return;
    }
    json_add_head(&timeline.unwritten, process_id, thread_first->name);
    for (unsigned p = 0; p < sched_procs(); p++)
        name_track(p);
    if (!m_start_service(keep_draining)) {
        timeline_finish();
        trace_disable();
        trace_file_complain("no kernel thread can be made");
    }
}

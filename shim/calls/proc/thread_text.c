#include "shim/calls/proc/thread_text.h"

#include <string.h>

#include "runtime/view.h"
#include "shim/calls/proc/listings.h"
#include "shim/core/signal/action.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/state.h"

enum { TICKS_PER_SECOND = 100, OLD_SIGNALS = 0x7fffffff };

/* Of stat, counted from 1. */
enum {
    FIELD_STATE = 3,
    FIELD_USER_TIME = 14,
    FIELD_SYSTEM_TIME,
    FIELD_THREADS = 20,
    FIELD_PENDING = 31,
    FIELD_BLOCKED,
    FIELD_IGNORED,
    FIELD_CAUGHT,
};

typedef struct Snapshot {
    Place place;
    char name[16];
    const char *state;
    Nanos cpu_time;
    SignalSet mask, pending, ignored, caught;
    uint32_t waits;
} Snapshot;

static bool take_snapshot(Place place, Snapshot *snapshot)
{
    Thread *thread = place.tid == process_id ? thread_first : thread_lock_by_id(place.tid);
    if (!thread)
        return false;
    if (place.tid == process_id) /* It lingers after its end. */
        lock_take(&thread->lock);
    G *g = thread_g(thread);
    bool is_alive = PEEK(thread->tid);
    *snapshot = (Snapshot){.place = place,
                           .state = !is_alive         ? "Z (zombie)"
                                    : g_is_waiting(g) ? "S (sleeping)"
                                                      : "R (running)",
                           .cpu_time = is_alive ? cpu_time_estimate(g) : 0,
                           .mask = signals_blocked(thread) & ~UNBLOCKABLE_SIGNALS,
                           .pending = signals_pending(thread),
                           .waits = g_wait_count(g)};
    memcpy(snapshot->name, thread->name, sizeof snapshot->name);
    lock_drop(&thread->lock);
    FOR_EACH_SIGNAL (signal, ALL_SIGNALS) {
        if (action_effect((int)signal) == EFFECT_HANDLER)
            snapshot->caught |= SIGNAL_BIT(signal);
        else if (action_handler((int)signal) == (uintptr_t)SIG_IGN)
            snapshot->ignored |= SIGNAL_BIT(signal);
    }
    return true;
}

/* Returns -1 where the stand-in's value holds. */
static long stat_field(const Snapshot *thread, int field)
{
    switch (field) {
    case FIELD_USER_TIME:
        return thread->place.is_process ? -1 : thread->cpu_time / (SECOND / TICKS_PER_SECOND);
    case FIELD_SYSTEM_TIME:
        return thread->place.is_process ? -1 : 0;
    case FIELD_THREADS:
        return listing_count_threads();
    case FIELD_PENDING:
        return (long)(thread->pending & OLD_SIGNALS);
    case FIELD_BLOCKED:
        return (long)(thread->mask & OLD_SIGNALS);
    case FIELD_IGNORED:
        return (long)(thread->ignored & OLD_SIGNALS);
    case FIELD_CAUGHT:
        return (long)(thread->caught & OLD_SIGNALS);
    default:
        return -1;
    }
}

/* ID (NAME) STATE ... */
static void write_stat(Text *out, const Snapshot *thread, const char *real)
{
    const char *at = text_find(real, 0);
    while (at > real && at[-1] != ')')
        at--;
    text_add_number(out, thread->place.tid);
    text_add(out, " (");
    text_add(out, thread->name);
    text_add(out, ") ");
    text_add_span(out, thread->state, thread->state + 1);
    for (int field = FIELD_STATE; *at == ' '; field++) {
        const char *end = text_find(at + 1, ' ');
        long value = stat_field(thread, field);
        if (value >= 0)
            text_add_field(out, " ", value);
        else if (field != FIELD_STATE)
            text_add_span(out, at, end);
        at = end;
    }
}

static void add_set(Text *out, SignalSet set)
{
    for (int shift = 60; shift >= 0; shift -= 4) {
        const char *digit = &"0123456789abcdef"[set >> shift & 15];
        text_add_span(out, digit, digit + 1);
    }
}

static void add_escaped(Text *out, const char *name)
{
    for (; *name; name++) {
        if (*name == '\n' || *name == '\\')
            text_add(out, *name == '\n' ? "\\n" : "\\\\");
        else
            text_add_span(out, name, name + 1);
    }
}

/* Returns false where the stand-in's value holds. */
static bool add_status_value(Text *out, const Snapshot *thread, const char *line, const char *value)
{
    uint64_t shared;
    if (text_skip(&line, "Name:"))
        add_escaped(out, thread->name);
    else if (text_skip(&line, "State:"))
        text_add(out, thread->state);
    else if (thread->place.tid != process_id &&
             (text_skip(&line, "Pid:") || text_skip(&line, "NSpid:")))
        text_add_number(out, thread->place.tid);
    else if (text_skip(&line, "Threads:"))
        text_add_number(out, listing_count_threads());
    else if (text_skip(&line, "SigPnd:"))
        add_set(out, thread->pending);
    else if (text_skip(&line, "ShdPnd:") && text_read_number(&value, 16, &shared))
        add_set(out, shared | process_held());
    else if (text_skip(&line, "SigBlk:"))
        add_set(out, thread->mask);
    else if (text_skip(&line, "SigIgn:"))
        add_set(out, thread->ignored);
    else if (text_skip(&line, "SigCgt:"))
        add_set(out, thread->caught);
    else if (text_skip(&line, "voluntary_ctxt_switches:"))
        text_add_number(out, thread->waits);
    else
        return false;
    return true;
}

static void write_status(Text *out, const Snapshot *thread, const char *real)
{
    for (const char *line = real, *end; *line; line = *end ? end + 1 : end) {
        const char *value = text_find(line, '\t');
        end = text_find(line, '\n');
        value = value < end ? value + 1 : end;
        text_add_span(out, line, value);
        if (!add_status_value(out, thread, line, value))
            text_add_span(out, value, end);
        text_add(out, "\n");
    }
}

bool thread_text_write(Text *out, Place place, const char *real)
{
    Snapshot thread;
    if (!take_snapshot(place, &thread))
        return false;
    if (place.kind == PLACE_STAT) {
        write_stat(out, &thread, real);
    } else if (place.kind == PLACE_STATUS) {
        write_status(out, &thread, real);
    } else if (place.kind == PLACE_SCHEDSTAT) {
        /* Time on a processor, time spent waiting for one, and the number of runs. */
        text_add_number(out, thread.cpu_time);
        text_add_field(out, " 0 ", thread.waits + 1);
        text_add(out, "\n");
    } else {
        text_add(out, thread.name);
        text_add(out, "\n");
    }
    return true;
}

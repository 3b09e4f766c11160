#include "shim/entry/trace/ended.h"

#include <string.h>

PER_RUN _Atomic Nanos ended_wanted_until;
PER_RUN _Atomic uint64_t ended_count;
Ended ended_ring[ENDED_KEPT]; /* Not PER_RUN, which every forked child must clear. */

static COLD void record(Thread *thread)
{
    Nanos now = clock_now();
    if (now > PEEK(ended_wanted_until)) {
        POKE(ended_wanted_until, 0);
        return;
    }
    uint64_t number = ++ended_count;
    Ended *ended = &ended_ring[number % ENDED_KEPT];
    ended->number = 0;
    ended->at = now;
    ended->clear_tid = thread->clear_tid;
    ended->stack_kib = thread->stack_kib;
    ended->id = thread->id;
    memcpy(ended->name, thread->name, sizeof ended->name);
    ended->number = number;
}

void ended_note(Thread *thread)
{
    if (UNLIKELY(PEEK(ended_wanted_until)))
        record(thread);
}

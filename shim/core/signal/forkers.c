#include "shim/core/signal/forkers.h"

#include "shim/core/thread/binding.h"

enum { SLOTS = 1 << 15, PID_SHIFT = 32 };

static PER_RUN struct {
    _Atomic uint64_t *_Atomic slots; /* A pid, above its forker's id. */
    _Atomic int in_progress;         /* A child may end before its pid is known here. */
} forkers;

/* Of two that race, one maps pages that nobody uses. */
static void map_slots(void *unused)
{
    (void)unused;
    _Atomic uint64_t *none = NULL;
    atomic_compare_exchange_strong(&forkers.slots, &none, run_pages_map(SLOTS * sizeof *none));
}

void forkers_begin(Thread *thread)
{
    if (thread != thread_first && !forkers.slots)
        run_unfiltered(map_slots, NULL);
    forkers.in_progress = thread->id;
}

void forkers_end(Thread *thread, long pid)
{
    int id = thread->id;
    if (pid > 0 && forkers.slots)
        forkers.slots[pid % SLOTS] = (uint64_t)pid << PID_SHIFT | id;
    atomic_compare_exchange_strong(&forkers.in_progress, &id, 0);
}

bool forkers_are_known(void)
{
    return forkers.slots;
}

int forkers_find(int pid)
{
    int in_progress = forkers.in_progress; /* First: it is cleared after the slot is filled. */
    uint64_t slot = forkers.slots[(unsigned)pid % SLOTS];
    return (int)(slot >> PID_SHIFT) == pid ? (int)slot : in_progress;
}

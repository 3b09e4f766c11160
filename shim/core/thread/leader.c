#include "shim/core/thread/leader.h"

#include "shim/core/thread/binding.h"

static PER_RUN _Atomic Nanos checked_at;

/* For either reason it runs on the leader, and its new threads are cloned from there. */
bool leader_check_is_older(Nanos age)
{
    return !(thread_bound(thread_first) & (BOUND_SCHEDULING | BOUND_FILTER)) &&
           clock_read(CLOCK_MONOTONIC_COARSE) - PEEK(checked_at) >= age;
}

void leader_note_check(void)
{
    POKE(checked_at, clock_read(CLOCK_MONOTONIC_COARSE));
}

void leader_forget_check(void)
{
    POKE(checked_at, 0);
}

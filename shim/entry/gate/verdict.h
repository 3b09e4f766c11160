/* The kernel's filters never see a call that weft answers by itself. So weft keeps a copy of each,
 * and a call that one would refuse is made for real, for the kernel to refuse. On a G. */
#pragma once

#include "shim/core/call/call.h"

/* Copies the program at `address` as the next filter on the calling Thread. Returns the number that
 * stands for the filters which it would then have, or for those that it has if that fails. */
uint16_t verdict_copy_filter(long address);

/* Once the kernel has installed it. */
void verdict_adopt(Thread *thread, uint16_t number);

/* Whether the caller has all of that Thread's filters, as TSYNC requires. */
bool verdict_is_behind(Thread *thread);

extern _Atomic bool verdicts_are_in_use;
bool verdict_look_up(const Call *call);

static inline bool verdict_refuses(const Call *call)
{
    return UNLIKELY(PEEK(verdicts_are_in_use)) && verdict_look_up(call);
}

/* Whether the caller's filters let weft make this call, as far as its number decides that. */
static inline bool verdict_allows(Thread *thread, long number)
{
    return !verdict_refuses(&(Call){.number = number, .thread = thread});
}

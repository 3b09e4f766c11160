#include "shim/calls/proc/inquiry.h"

#include "shim/core/call/real.h"
#include "shim/core/thread/binding.h"

typedef struct Inquiry {
    long number, result;
    const long *args;
} Inquiry;

/* Sysmon asks for a filtered Thread, so it must have the same descriptors. */
bool inquiry_is_possible(void)
{
    unsigned reasons = thread_bound(thread_current());
    return !(reasons & BOUND_FILTER && reasons & BOUND_FILES) && !is_sealed();
}

static void ask(void *arg)
{
    Inquiry *inquiry = arg;
    const long *args = inquiry->args;
    inquiry->result = arch_syscall(inquiry->number, args[0], args[1], args[2], args[3], 0, 0);
}

long inquire(long number, const long args[6])
{
    Inquiry inquiry = {.number = number, .args = args};
    if (!(thread_bound(thread_current()) & BOUND_FILTER))
        return real_try(thread_current(), number, args);
    run_unfiltered(ask, &inquiry);
    return inquiry.result;
}

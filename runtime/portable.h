/* The part of sys.h that assumes neither Linux nor a processor, and so all that the poller's
 * contract may use. Callable anywhere. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

/* For values that one thread writes, or that are only hints. They order nothing. */
#define PEEK(object) atomic_load_explicit(&(object), memory_order_relaxed)
#define POKE(object, value) atomic_store_explicit(&(object), value, memory_order_relaxed)

/* Nanoseconds on CLOCK_MONOTONIC, unless a clock is named. */
typedef int64_t Nanos;
#define FOREVER INT64_MAX
#define MICROSECOND ((Nanos)1000)
#define MILLISECOND ((Nanos)1000000)
#define SECOND ((Nanos)1000000000)

/* Returns -1 if there is no such clock. */
Nanos clock_read(clockid_t clock);

static inline Nanos clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec to_timespec(Nanos time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

/* For a time that is valid and not negative. */
static inline Nanos from_timespec(struct timespec time)
{
    return time.tv_sec >= FOREVER / SECOND ? FOREVER : time.tv_sec * SECOND + time.tv_nsec;
}

static inline Nanos nanos_min(Nanos a, Nanos b)
{
    return a < b ? a : b;
}

static inline Nanos nanos_max(Nanos a, Nanos b)
{
    return a > b ? a : b;
}

/* The ways in which a descriptor may be ready. */
enum {
    POLLER_READ = 1,
    POLLER_WRITE = 2,
    /* Reported with each watched direction that it concerns: an end of file, an error, or urgent
     * data where the system tells of it. */
    POLLER_UNUSUAL = 4,
};

/* The most descriptors that a poller has. */
enum { POLLER_FDS_MAX = 2 };

/* Stops this kernel thread for a moment, to let one that it waits for run. */
void thread_nap(void);

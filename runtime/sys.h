/* The runtime's own way to the kernel: no libc, no errno, no gate. Callable anywhere. */
#pragma once

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>

#include "arch/arch.h"

/* SYS(name, ...) returns the result, or minus the error. */
#define SYS(name, ...) SYS_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, e, f, ...) \
    arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COLD __attribute__((cold, noinline))
#define OWN_LINE _Alignas(ARCH_CACHE_LINE)

/* For values that one thread writes, or that are only hints. They order nothing. */
#define PEEK(object) atomic_load_explicit(&(object), memory_order_relaxed)
#define POKE(object, value) atomic_store_explicit(&(object), value, memory_order_relaxed)

#define INVARIANT(condition) (LIKELY(condition) ? (void)0 : die("broken invariant: " #condition))
noreturn void die(const char *why);

/* Marks a variable that belongs to one run of the scheduler. It must start as zero. */
#define PER_RUN __attribute__((section("weft_per_run")))

/* Zeroes every PER_RUN variable: a forked child starts afresh. */
void per_run_forget(void);

static inline bool is_error(long result)
{
    return (unsigned long)result > -4096UL;
}

/* Nanoseconds on CLOCK_MONOTONIC, unless a clock is named. */
typedef int64_t Nanos;
#define FOREVER INT64_MAX
#define MICROSECOND ((Nanos)1000)
#define MILLISECOND ((Nanos)1000000)
#define SECOND ((Nanos)1000000000)

/* Gives clock_read the vDSO's clock_gettime. */
void clock_use(int (*gettime)(clockid_t, struct timespec *));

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

static inline Nanos nanos_min(Nanos a, Nanos b)
{
    return a < b ? a : b;
}

static inline Nanos nanos_max(Nanos a, Nanos b)
{
    return a > b ? a : b;
}

/* Sleeps while `*word == expected`. May return early; returns true if the deadline passed. */
bool word_wait(_Atomic uint32_t *word, uint32_t expected, Nanos deadline);
void word_wake(_Atomic uint32_t *word);

/* Stops this kernel thread for a moment, to let one that it waits for run. */
void thread_nap(void);

/* Zeroed pages, or NULL. */
void *pages_map(size_t size);
void pages_unmap(void *pages, size_t size);

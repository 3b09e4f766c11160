/* The runtime's own way to the kernel: no libc, no errno, no gate. Callable anywhere. */
#pragma once

#include <errno.h>
#include <sys/syscall.h>

#include "arch/arch.h"
#include "runtime/portable.h"

/* SYS(name, ...) returns the result, or minus the error. */
#define SYS(name, ...) SYS_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, e, f, ...) \
    arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* The most Ps that there may be. */
enum { MAX_PS = 256 };

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COLD __attribute__((cold, noinline))
/* For a function that lies between the gate and the kernel on a hot path. The kernel's defences can
 * leave every return after a system call mispredicted, so each level costs as much as its work. */
#define ON_CALL_PATH inline __attribute__((always_inline))
/* For the few hottest functions. All that they call is inlined, unless it is COLD. */
#define FLATTEN __attribute__((flatten))
#define OWN_LINE _Alignas(ARCH_CACHE_LINE)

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

/* Spreads keys over `bits` bits, by Fibonacci hashing. */
static inline size_t hash_bits(uint64_t key, unsigned bits)
{
    return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

/* Gives clock_read the vDSO's clock_gettime. With NULL it asks the kernel. */
void clock_use(int (*gettime)(clockid_t, struct timespec *));

/* The id of the clock that counts the processor time of a kernel thread. */
static inline clockid_t cpu_time_clock(int tid)
{
    enum { ID_SHIFT = 3, PER_THREAD = 4, PRECISE = 2 };
    return (clockid_t)(~(unsigned)tid << ID_SHIFT | PER_THREAD | PRECISE);
}

/* Sleeps while `*word == expected`. May return early; returns true if the deadline passed. */
bool word_wait(_Atomic uint32_t *word, uint32_t expected, Nanos deadline);
void word_wake(_Atomic uint32_t *word);

/* Zeroed pages, or NULL. */
void *pages_map(size_t size);
void pages_unmap(void *pages, size_t size);

/* The same, for pages that last as long as a run of the scheduler. A forked child finds them zero,
 * and pays nothing for them. The next run unmaps them first, which takes a single thread. */
void *run_pages_map(size_t size);
void run_pages_unmap_all(void);

/* ARCH_PAGE bytes that were set aside at the start, or NULL. They are for records that the kernel
 * would keep in its own memory, whatever the process has used up. */
void *run_pages_take_reserve(void);

/* Call before a seccomp filter is installed. A child then gets copies of later pages. */
void run_pages_note_filter(void);

/* The process's id, from sched_init on. */
extern int process_id;

/* The chaos build: a seed decides where to delay, preempt, migrate and steal. In any other build
 * all of this compiles to nothing. Callable on any M. */
#ifdef WEFT_CHAOS
enum { IS_CHAOS_BUILD = true };
#else
enum { IS_CHAOS_BUILD = false };
#endif

void chaos_seed(uint64_t seed);
uint64_t chaos_seed_in_use(void);
bool chaos_roll(unsigned one_in);
void chaos_stall(void);

/* True about once in `one_in` calls, at a rate that the seed varies. */
static inline bool chaos_chance(unsigned one_in)
{
    return IS_CHAOS_BUILD && chaos_roll(one_in);
}

/* Marks a window in which another thread's step matters, and now and then holds it open. */
static inline void chaos_window(void)
{
    if (chaos_chance(64))
        chaos_stall();
}

/* An invariant that costs too much to check in every build. */
#define CHAOS_INVARIANT(condition) (IS_CHAOS_BUILD ? INVARIANT(condition) : (void)0)

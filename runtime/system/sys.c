#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "runtime/sys.h"

PER_RUN int process_id;
static uint64_t seed_in_use;

void chaos_seed(uint64_t seed)
{
    seed_in_use = seed;
}

uint64_t chaos_seed_in_use(void)
{
    return seed_in_use;
}

void die(const char *why)
{
    size_t length = 0;
    while (why[length])
        length++;
    char digits[20], *end = digits + sizeof digits, *seed = end;
    for (uint64_t rest = chaos_seed_in_use(); (rest || seed == end) && IS_CHAOS_BUILD; rest /= 10)
        *--seed = (char)('0' + rest % 10);
    struct iovec line[] = {{"weft: ", 6},
                           {(void *)why, length},
                           {"; WEFT_CHAOS_SEED=", IS_CHAOS_BUILD ? 18 : 0},
                           {seed, end - seed},
                           {"\n", 1}};
    SYS(writev, 2, line, COUNT_OF(line));
    const uint64_t default_action[4] = {0}, only_abort = 1 << (SIGABRT - 1);
    SYS(rt_sigaction, SIGABRT, default_action, NULL, sizeof only_abort);
    SYS(rt_sigprocmask, SIG_UNBLOCK, &only_abort, NULL, sizeof only_abort);
    SYS(tkill, SYS(gettid, 0), SIGABRT);
    __builtin_trap();
}

static int kernel_gettime(clockid_t clock, struct timespec *time)
{
    return (int)SYS(clock_gettime, clock, time);
}

static int (*_Atomic gettime_in_use)(clockid_t, struct timespec *) = kernel_gettime;

void clock_use(int (*gettime)(clockid_t, struct timespec *))
{
    gettime_in_use = gettime ? gettime : kernel_gettime;
}

Nanos clock_read(clockid_t clock)
{
    struct timespec time = {0};
    return PEEK(gettime_in_use)(clock, &time) ? -1 : time.tv_sec * SECOND + time.tv_nsec;
}

bool word_wait(_Atomic uint32_t *word, uint32_t expected, Nanos deadline)
{
    struct timespec at = to_timespec(deadline);
    return SYS(futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline == FOREVER ? NULL : &at,
               NULL, FUTEX_BITSET_MATCH_ANY) == -ETIMEDOUT;
}

void word_wake(_Atomic uint32_t *word)
{
    SYS(futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

/* A futex rather than sched_yield: every seccomp filter for a threaded program allows it, and it
 * also gives way to a thread of lower priority. */
void thread_nap(void)
{
    _Atomic uint32_t never = 0;
    word_wait(&never, 0, clock_now() + 5 * MICROSECOND);
}

void *pages_map(size_t size)
{
    long pages = SYS(mmap, NULL, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return is_error(pages) ? NULL : (void *)pages;
}

void pages_unmap(void *pages, size_t size)
{
    SYS(munmap, pages, size);
}

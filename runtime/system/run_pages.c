/* The memory of one run of the scheduler: its variables and its pages. */
#include <string.h>
#include <sys/mman.h>

#include "runtime/lock.h"
#include "runtime/sys.h"

extern char per_run_begin[] __asm__("__start_weft_per_run") __attribute__((visibility("hidden")));
extern char per_run_end[] __asm__("__stop_weft_per_run") __attribute__((visibility("hidden")));

typedef struct Extent {
    void *start;
    size_t size;
} Extent;

typedef struct Ledger {
    struct Ledger *older;
    size_t count;
    Extent extents[ARCH_PAGE / sizeof(Extent) - 1];
} Ledger;

/* These outlast the run. Each store leaves them whole, since a fork may come between any two. */
static Ledger first;
static Ledger *_Atomic newest = &first;

/* About what activation asks for, in two dozen pieces. */
enum { SHARED_SIZE = 3 << 20 };
enum { RESERVE_SIZE = 128 * ARCH_PAGE }; /* It follows them. */

static PER_RUN Lock lock;
static PER_RUN char *shared;
static PER_RUN _Atomic size_t shared_used, reserve_used;
static PER_RUN _Atomic bool may_be_filtered;

/* For want of memory, an extent is never unmapped. */
static void record(Extent extent)
{
    lock_take(&lock);
    Ledger *ledger = newest;
    if (ledger->count == COUNT_OF(ledger->extents) && (ledger = pages_map(sizeof *ledger))) {
        ledger->older = newest;
        newest = ledger;
    }
    if (ledger) {
        ledger->extents[ledger->count] = extent;
        __atomic_store_n(&ledger->count, ledger->count + 1, __ATOMIC_SEQ_CST);
    }
    lock_drop(&lock);
}

void run_pages_note_filter(void)
{
    may_be_filtered = true;
}

static char *map_extent(size_t size)
{
    char *pages = pages_map(size);
    if (pages && !may_be_filtered)
        SYS(madvise, pages, size, MADV_WIPEONFORK);
    if (pages)
        record((Extent){pages, size});
    return pages;
}

/* The first pieces share one mapping, which is made while there is one thread. */
void *run_pages_map(size_t size)
{
    size = (size + arch_page_size() - 1) & -arch_page_size();
    size_t used = atomic_fetch_add(&shared_used, size);
    if (!used && (shared = map_extent(SHARED_SIZE + RESERVE_SIZE)))
        SYS(madvise, shared, SHARED_SIZE + RESERVE_SIZE, MADV_NOHUGEPAGE);
    return shared && used + size <= SHARED_SIZE ? shared + used : map_extent(size);
}

void *run_pages_take_reserve(void)
{
    size_t used = atomic_fetch_add(&reserve_used, ARCH_PAGE);
    return shared && used < RESERVE_SIZE ? shared + SHARED_SIZE + used : NULL;
}

void run_pages_unmap_all(void)
{
    for (Ledger *ledger; (ledger = newest)->count || ledger->older;) {
        for (; ledger->count; ledger->count--)
            pages_unmap(ledger->extents[ledger->count - 1].start,
                        ledger->extents[ledger->count - 1].size);
        if (ledger->older) {
            newest = ledger->older;
            pages_unmap(ledger, sizeof *ledger);
        }
    }
}

/* A forked child pays for a copy of each page that it writes. */
static void clear(char *from, const char *to)
{
    while (from < to && !*from)
        from++;
    memset(from, 0, to - from);
}

/* The section is all zero in the file, so whole pages are only dropped, if the kernel lets them be.
 */
void per_run_forget(void)
{
    size_t page = arch_page_size();
    char *start = per_run_begin + (-(uintptr_t)per_run_begin & (page - 1));
    char *end = per_run_end - (uintptr_t)per_run_end % page;
    if (may_be_filtered || start >= end || SYS(madvise, start, end - start, MADV_DONTNEED))
        start = end = per_run_end;
    clear(per_run_begin, start);
    clear(end, per_run_end);
}

#include <sys/mman.h>

#include "runtime/lock.h"
#include "runtime/sys.h"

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

static PER_RUN Lock lock;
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

void *run_pages_map(size_t size)
{
    void *pages = pages_map(size);
    if (pages && !may_be_filtered)
        SYS(madvise, pages, size, MADV_WIPEONFORK);
    if (pages)
        record((Extent){pages, size});
    return pages;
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

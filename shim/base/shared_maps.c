/* A sorted array under a sequence lock. Readers may see it in any state, and look again if the
 * sequence moved. An array that was outgrown stays mapped for them. */
#include "shim/base/shared_maps.h"

#include "runtime/lock.h"
#include "shim/base/text.h"

typedef struct Range {
    _Atomic uintptr_t start, end;
} Range;

static PER_RUN struct {
    OWN_LINE _Atomic uint32_t sequence;
    _Atomic size_t count;
    Range *_Atomic ranges;
    size_t capacity;
    Lock lock;
} maps;

/* The position of the first range that ends after `address`. */
static size_t search(Range *ranges, size_t count, uintptr_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (atomic_load(&ranges[middle].end) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Returns the end of the first range that overlaps, or 0. */
static uintptr_t overlap(uintptr_t start, uintptr_t end)
{
    for (unsigned steps = 0;; backoff(&steps)) {
        uint32_t sequence = atomic_load(&maps.sequence);
        size_t count = atomic_load(&maps.count); /* First, so that it fits the array. */
        Range *ranges = atomic_load(&maps.ranges);
        size_t at = search(ranges, count, start);
        uintptr_t found =
            at < count && atomic_load(&ranges[at].start) < end ? atomic_load(&ranges[at].end) : 0;
        if (sequence % 2 == 0 && atomic_load(&maps.sequence) == sequence)
            return found;
    }
}

/* Release, so that a reader who sees the value also sees that the sequence is odd. */
static void put(Range *range, uintptr_t start, uintptr_t end)
{
    atomic_store_explicit(&range->start, start, memory_order_release);
    atomic_store_explicit(&range->end, end, memory_order_release);
}

static void copy(Range *to, Range *from)
{
    put(to, PEEK(from->start), PEEK(from->end));
}

static bool reserve(size_t count)
{
    if (count <= maps.capacity)
        return true;
    size_t capacity = maps.capacity ? 2 * maps.capacity : ARCH_PAGE / sizeof(Range);
    Range *ranges = pages_map(capacity * sizeof *ranges);
    if (!ranges)
        return false;
    for (size_t i = 0; i < maps.count; i++)
        copy(&ranges[i], &maps.ranges[i]);
    maps.ranges = ranges;
    maps.capacity = capacity;
    return true;
}

/* Makes room for `added` ranges in place of those from `first` up to `last`. */
static void splice(size_t first, size_t last, size_t added)
{
    Range *ranges = maps.ranges;
    size_t tail = maps.count - last, to = first + added;
    for (size_t i = 0; i < tail && to != last; i++) {
        size_t n = to < last ? i : tail - 1 - i;
        copy(&ranges[to + n], &ranges[last + n]);
    }
    maps.count = to + tail;
}

static void replace(uintptr_t start, uintptr_t end, bool is_shared)
{
    Range *ranges = maps.ranges;
    size_t first = search(ranges, maps.count, start), last = first;
    while (last < maps.count && ranges[last].start < end)
        last++;
    uintptr_t before = first < last && ranges[first].start < start ? ranges[first].start : start;
    uintptr_t after = first < last && ranges[last - 1].end > end ? ranges[last - 1].end : end;
    splice(first, last, (before < start) + is_shared + (after > end));
    if (before < start)
        put(&ranges[first++], before, start);
    if (is_shared)
        put(&ranges[first++], start, end);
    if (after > end)
        put(&ranges[first], end, after);
}

void shared_maps_set(uintptr_t start, size_t size, bool is_shared)
{
    uintptr_t end = (start + size + arch_page_size() - 1) & -arch_page_size();
    if (end <= start || (!is_shared && !overlap(start, end)))
        return;
    lock_take(&maps.lock);
    while (!reserve(maps.count + 2))
        thread_nap();
    maps.sequence++;
    replace(start, end, is_shared);
    maps.sequence++;
    lock_drop(&maps.lock);
}

bool shared_maps_has(uintptr_t address)
{
    return overlap(address, address + 1);
}

size_t shared_maps_size_at(uintptr_t start)
{
    uintptr_t end = overlap(start, start + 1);
    return end ? end - start : 0;
}

/* start-end rwxs ... */
static void visit_mapping(const char *line, void *unused)
{
    uint64_t start, end;
    (void)unused;
    if (text_read_number(&line, 16, &start) && text_skip(&line, "-") &&
        text_read_number(&line, 16, &end) && text_skip(&line, " ") &&
        text_find(line, ' ')[-1] == 's')
        shared_maps_set(start, end - start, true);
}

long shared_maps_init(void)
{
    return reserve(1) ? text_each_line("/proc/self/maps", visit_mapping, NULL) : -ENOMEM;
}

/* A bit for each page, in a radix tree, so that no cost depends on the number of mappings. Nodes
 * are never freed and each store leaves the tree whole, so readers take no lock. */
#include "shim/base/shared_maps.h"

#include "runtime/lock.h"
#include "shim/base/text.h"

/* A node is one page: of links or, in a leaf, of bits. The tree spans addresses of 63 bits. */
enum { NODE_SHIFT = 9, WORD_SHIFT = 6, WORD_BITS = 1 << WORD_SHIFT };
enum { LEAF_SHIFT = NODE_SHIFT + WORD_SHIFT, ROOT_SHIFT = LEAF_SHIFT + 4 * NODE_SHIFT };

_Static_assert(sizeof(uintptr_t) << NODE_SHIFT <= ARCH_PAGE, "a node fits a piece of the reserve");

/* A Link is a node's address, or one of these for a range that is all alike. */
typedef _Atomic uintptr_t Link;
static const uintptr_t NONE = 0, ALL = ~(uintptr_t)0;

static PER_RUN struct {
    OWN_LINE Link shared;
    Link last_pages; /* Of shared mappings, since the bits of neighbours run together. */
    OWN_LINE Lock lock;
} maps;

/* A Link spans 1 << shift pages. This gives the span of those in the node that it links to. */
static unsigned below(unsigned shift)
{
    return shift - NODE_SHIFT;
}

static Link *child(uintptr_t node, unsigned shift, uintptr_t page)
{
    return (Link *)node + (page >> below(shift)) % (1 << NODE_SHIFT);
}

/* Returns the word of bits that has `page`. In `*shift` goes the span that has the same word. */
static uintptr_t look_up(Link *root, uintptr_t page, unsigned *shift)
{
    uintptr_t value = *root;
    for (*shift = ROOT_SHIFT; *shift > WORD_SHIFT && value != NONE && value != ALL;
         *shift = below(*shift))
        value = *child(value, *shift, page);
    return value;
}

/* The first page from `page` on whose bit is `wanted`, or `end` if there is none before that. */
static uintptr_t find(Link *root, uintptr_t page, uintptr_t end, bool wanted)
{
    for (unsigned shift; page < end; page = ((page >> shift) + 1) << shift) {
        uintptr_t word = look_up(root, page, &shift) ^ (wanted ? NONE : ALL);
        if ((word >>= page % WORD_BITS))
            return page + __builtin_ctzl(word) < end ? page + __builtin_ctzl(word) : end;
    }
    return end;
}

static uintptr_t expand(uintptr_t value)
{
    Link *node;
    while (!(node = run_pages_map(sizeof(Link) << NODE_SHIFT)) &&
           !(node = run_pages_take_reserve()))
        thread_nap();
    for (size_t i = 0; value != NONE && i < 1 << NODE_SHIFT; i++)
        POKE(node[i], value);
    return (uintptr_t)node;
}

/* Gives `value` to `page` and to as many after it, short of `end`, as one store can. Returns the
 * next page. */
static uintptr_t paint_some(Link *link, uintptr_t page, uintptr_t end, uintptr_t value)
{
    for (unsigned shift = ROOT_SHIFT;; shift = below(shift)) {
        uintptr_t old = *link, span = 1UL << shift, limit = (page | (span - 1)) + 1;
        if (old == value)
            return limit;
        if (shift == WORD_SHIFT) {
            uintptr_t mask = ALL << page % WORD_BITS & ALL >> (end < limit ? limit - end : 0);
            *link = (old & ~mask) | (value & mask);
            return limit;
        }
        if (old == NONE || old == ALL) {
            bool is_covered = page % span == 0 && end >= limit;
            *link = old = is_covered ? value : expand(old);
            if (is_covered)
                return limit;
        }
        link = child(old, shift, page);
    }
}

static void paint(Link *root, uintptr_t page, uintptr_t end, uintptr_t value)
{
    while (page < end)
        page = paint_some(root, page, end, value);
}

static uintptr_t page_of(uintptr_t address)
{
    return address / arch_page_size();
}

void shared_maps_set(uintptr_t start, size_t size, bool is_shared)
{
    uintptr_t first = page_of(start), end = page_of(start + size + arch_page_size() - 1);
    if (end <= first || end >> ROOT_SHIFT ||
        (!is_shared && find(&maps.shared, first, end, true) == end))
        return;
    lock_take(&maps.lock);
    paint(&maps.shared, first, end, is_shared ? ALL : NONE);
    paint(&maps.last_pages, first, end, NONE);
    if (is_shared)
        paint(&maps.last_pages, end - 1, end, ALL);
    lock_drop(&maps.lock);
}

bool shared_maps_has(uintptr_t address)
{
    unsigned shift;
    uintptr_t page = page_of(address);
    return !(page >> ROOT_SHIFT) && look_up(&maps.shared, page, &shift) >> page % WORD_BITS & 1;
}

size_t shared_maps_size_at(uintptr_t start)
{
    if (!shared_maps_has(start))
        return 0;
    uintptr_t last = find(&maps.last_pages, page_of(start), 1UL << ROOT_SHIFT, true);
    return find(&maps.shared, page_of(start), last + 1, false) * arch_page_size() - start;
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
    return text_each_line("/proc/self/maps", visit_mapping, NULL);
}

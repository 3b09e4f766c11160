#include "unit.h"

#include "shim/base/shared_maps.h"

SUITE(shared_maps);

/* Astride a boundary of the tree's upper nodes, and wider than a leaf. */
enum { PAGES = 100000 };
static const uintptr_t FIRST_PAGE = (1UL << 33) - PAGES / 2;

static uintptr_t address_of(size_t page)
{
    return (FIRST_PAGE + page) * arch_page_size();
}

Test(shared_maps, agrees_with_an_array)
{
    static bool model[PAGES];
    unsigned seed = 1;
    for (int round = 0; round < 200; round++) {
        size_t first = rand_r(&seed) % PAGES, most = round % 2 ? PAGES : 200;
        size_t count = 1 + rand_r(&seed) % (most < PAGES - first ? most : PAGES - first);
        bool is_shared = rand_r(&seed) % 2;
        shared_maps_set(address_of(first), count * arch_page_size() - 1, is_shared);
        memset(model + first, is_shared, count);
        if (is_shared)
            cr_assert_eq(shared_maps_size_at(address_of(first)), count * arch_page_size());
        size_t page = 0;
        while (page < PAGES && shared_maps_has(address_of(page)) == model[page])
            page++;
        cr_assert_eq(page, PAGES, "round %d, page %zu", round, page);
    }
}

Test(shared_maps, a_hole_in_a_huge_mapping_leaves_the_rest)
{
    uintptr_t start = 1UL << 44, size = 1UL << 43, hole = start + size / 2 + arch_page_size();
    shared_maps_set(start, size, true);
    shared_maps_set(hole, 1, false);
    cr_assert(!shared_maps_has(start - 1) && !shared_maps_has(hole));
    cr_assert(!shared_maps_has(start + size) && !shared_maps_has(UINTPTR_MAX));
    cr_assert(shared_maps_has(hole + arch_page_size()) && shared_maps_has(start + size - 1));
    cr_assert_eq(shared_maps_size_at(start), hole - start);
}

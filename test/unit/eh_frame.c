/* libc's unwind table, checked against its symbol table and then damaged. */
#include "unit.h"

#include <dlfcn.h>
#include <link.h>

#include "shim/base/eh_frame.h"

static UnwindTable table;

static void set_up(void)
{
    struct dl_find_object libc;
    cr_assert_eq(_dl_find_object(dlsym(RTLD_NEXT, "getppid"), &libc), 0);
    table = (UnwindTable){libc.dlfo_eh_frame, {libc.dlfo_map_start, libc.dlfo_map_end}};
}

SUITE(eh_frame, .init = set_up);

static void expect_bounds(const char *name)
{
    uint8_t *start = dlsym(RTLD_NEXT, name);
    ElfW(Sym) * symbol;
    Code first, last, beyond;
    cr_assert(dladdr1(start, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT));
    uint8_t *end = start + symbol->st_size;
    cr_assert(eh_frame_find(&table, start, &first) && eh_frame_find(&table, end - 1, &last));
    cr_assert(first.start == start && first.end == end, "%s", name);
    cr_assert_arr_eq(&first, &last, sizeof first);
    cr_assert(!eh_frame_find(&table, end, &beyond) || beyond.start == end);
}

Test(eh_frame, agrees_with_the_symbol_table)
{
    expect_bounds("getppid");
    expect_bounds("read");
    expect_bounds("qsort_r");
    expect_bounds("pthread_mutex_lock");
}

Test(eh_frame, finds_nothing_outside_the_code)
{
    Code function;
    cr_assert_not(eh_frame_find(&table, table.segment.start, &function));
    cr_assert_not(eh_frame_find(&table, table.segment.end - 1, &function));
    cr_assert_not(eh_frame_find(&table, NULL, &function));
}

/* A header, one entry and its description, for 16 bytes of code at offset 100. */
static const int32_t intact[] = {0x3b031b01, 0, 1, 100, 20, 12, 0, 100 - 28, 16};
static int32_t copy[32];

static bool finds_with(int index, int32_t value, size_t size)
{
    uint8_t *start = memcpy(copy, intact, sizeof intact);
    copy[index] = value;
    return eh_frame_find(&(UnwindTable){start, {start, start + size}}, start + 100, &(Code){0});
}

Test(eh_frame, finds_nothing_in_a_damaged_table)
{
    cr_assert(finds_with(0, intact[0], sizeof intact));
    for (size_t size = 0; size < sizeof intact; size++)
        REQUIRE(!finds_with(0, intact[0], size));
    for (int byte = 0; byte < 4; byte++) /* the version and the encodings */
        REQUIRE(!finds_with(0, intact[0] ^ 2 << 8 * byte, sizeof intact));
    cr_assert_not(finds_with(2, -1, sizeof intact));        /* the count */
    cr_assert_not(finds_with(4, INT32_MIN, sizeof intact)); /* where the description is */
    cr_assert_not(finds_with(7, 0, sizeof intact));         /* the start that it gives */
}

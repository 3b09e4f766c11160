#include "unit.h"

#include <sys/mman.h>

#include "shim/base/text.h"

SUITE(text);

Test(text, drops_what_does_not_fit)
{
    char chars[6];
    Text text = TEXT_IN(chars);
    text_add(&text, "abc");
    text_add_number(&text, 1234);
    text_add(&text, "z");
    cr_assert_str_eq(chars, "abc12");
    cr_assert_eq(text.length, 5);
}

Test(text, writes_the_smallest_and_largest_numbers)
{
    char chars[32];
    Text text = TEXT_IN(chars);
    text_add_number(&text, 0);
    text_add_number(&text, UINT64_MAX);
    cr_assert_str_eq(chars, "018446744073709551615");
}

static void expect_number(const char *at, unsigned base, uint64_t expected, const char *rest)
{
    uint64_t number;
    cr_assert(text_read_number(&at, base, &number));
    cr_assert_eq(number, expected);
    cr_assert_str_eq(at, rest);
}

Test(text, reads_numbers_up_to_the_first_other_character)
{
    expect_number("12af-", 10, 12, "af-");
    expect_number("12af-", 16, 0x12af, "-");
    expect_number("18446744073709551614", 10, UINT64_MAX - 1, "");
    expect_number("18446744073709551616 ", 10, UINT64_MAX, " ");
    expect_number("100000000000000000000", 16, UINT64_MAX, "");
    cr_assert_not(text_read_number(&(const char *){"-1"}, 10, &(uint64_t){0}));
}

Test(text, skips_only_a_whole_prefix)
{
    const char *at = "cpuset";
    cr_assert_not(text_skip(&at, "cpx"));
    cr_assert_not(text_skip(&at, "cpusets"));
    cr_assert(text_skip(&at, "cpu"));
    cr_assert_str_eq(at, "set");
}

Test(text, finds_and_compares)
{
    cr_assert_str_eq(text_find("a:b:c", ':'), ":b:c");
    cr_assert_str_empty(text_find("abc", ':'));
    cr_assert(text_equals("ab", "ab"));
    cr_assert_not(text_equals("ab", "a") || text_equals("a", "ab"));
}

static void add_start_of_line(const char *line, void *text)
{
    text_add_span(text, line, line + strnlen(line, 4));
    text_add(text, "|");
}

Test(text, visits_empty_long_and_unfinished_lines_once)
{
    char path[32], chars[64];
    Text seen = TEXT_IN(chars);
    int fd = memfd_create("lines", 0);
    dprintf(fd, "one\n\nlong%5000s\nlast", "");
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    cr_assert_eq(text_each_line(path, add_start_of_line, &seen), 0);
    cr_assert_eq(text_each_line("", add_start_of_line, &seen), -ENOENT);
    cr_assert_eq(text_each_line("/", add_start_of_line, &seen), -EISDIR);
    cr_assert_str_eq(chars, "one||long|last|");
}

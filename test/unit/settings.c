#include "unit.h"

#include "shim/base/settings.h"

SUITE(settings);

static char complaints[1024];

static Settings parse(void)
{
    Text text = TEXT_IN(complaints);
    return settings_parse(getenv, &text);
}

static Settings parse_only(const char *name, const char *value)
{
    clearenv();
    setenv(name, value, 1);
    return parse();
}

Test(settings, good_gomaxprocs_is_taken_in_silence)
{
    static const struct {
        const char *value;
        unsigned procs;
    } good[] = {{"", 0},     {"1", 1},     {" \t12\n", 12},     {"+3", 3},
                {"010", 10}, {"256", 256}, {"4294967296", 256}, {"18446744073709551617", 256}};
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        cr_expect_eq(parse_only("GOMAXPROCS", good[i].value).procs, good[i].procs, "%s",
                     good[i].value);
        cr_expect_str_empty(complaints);
    }
}

Test(settings, bad_gomaxprocs_gets_a_line_and_the_default)
{
    static const char *const bad[] = {"0", "-1", "two", "2x", "1 2", "1.5", "0x10", "+", " ", "1f"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        char start[64];
        snprintf(start, sizeof start, "weft: ignoring GOMAXPROCS=\"%s\": ", bad[i]);
        cr_expect_eq(parse_only("GOMAXPROCS", bad[i]).procs, 0, "%s", bad[i]);
        cr_expect_eq(strstr(complaints, start), complaints, "%s", bad[i]);
    }
}

Test(settings, each_switch_sets_only_itself)
{
    cr_assert_arr_eq((Settings[]){parse_only("WEFT_STATS", "1")}, &(Settings){.stats = 1},
                     sizeof(Settings));
    cr_assert_arr_eq((Settings[]){parse_only("WEFT_OFF", "1")}, &(Settings){.off = 1},
                     sizeof(Settings));
    cr_assert_arr_eq((Settings[]){parse_only("WEFT_STRICT", "1")}, &(Settings){.strict = 1},
                     sizeof(Settings));
}

Test(settings, each_bad_value_gets_its_own_line)
{
    parse_only("WEFT_OFF", "2");
    setenv("WEFT_STRICT", "yes", 1);
    setenv("GOMAXPROCS", "3", 1);
    Settings settings = parse();
    cr_assert(settings.procs == 3 && !settings.off && !settings.strict);
    cr_assert_str_eq(complaints,
                     "weft: ignoring WEFT_OFF=\"2\": expected 0 or 1; using the default\n"
                     "weft: ignoring WEFT_STRICT=\"yes\": expected 0 or 1; using the default\n");
}

Test(settings, complaint_stays_one_short_printable_line)
{
    char value[5000] = "a\nb\033";
    memset(value + 4, 'x', sizeof value - 5);
    parse_only("GOMAXPROCS", value);
    cr_assert(strstr(complaints, "\"a?b?xx"));
    cr_assert_str_eq(strchr(complaints, '\n'), "\n");
    cr_assert_lt(strlen(complaints), 200);
}

#include "shim/base/settings.h"

typedef struct Setting {
    const char *name;
    size_t field;
    unsigned least, most;
    bool is_capped;       /* A larger value means `most`. */
    const char *expected; /* NULL for a string, which its user checks. */
} Setting;

static const Setting table[] = {
    {"GOMAXPROCS", offsetof(Settings, procs), 1, MAX_PS, true, "a whole number above 0"},
    {"WEFT_STATS", offsetof(Settings, stats), 0, 2, false, "0, 1 or 2"},
    {"WEFT_OFF", offsetof(Settings, off), 0, 1, false, "0 or 1"},
    {"WEFT_STRICT", offsetof(Settings, strict), 0, 1, false, "0 or 1"},
    {"WEFT_SCHEDTRACE", offsetof(Settings, schedtrace), 0, INT32_MAX, true,
     "a whole number of milliseconds"},
    {.name = "WEFT_TRACE", .field = offsetof(Settings, trace)},
    {.name = "WEFT_FOREIGN", .field = offsetof(Settings, foreign)},
#ifdef WEFT_CHAOS
    {"WEFT_CHAOS_SEED", offsetof(Settings, chaos_seed), 0, UINT32_MAX, false, "a 32-bit number"},
#endif
};

static bool parse(const Setting *setting, const char *at, unsigned *value)
{
    uint64_t number;
    text_skip(&at, "+");
    if (!text_read_number(&at, 10, &number) || *text_skip_spaces(at) || number < setting->least ||
        (number > setting->most && !setting->is_capped))
        return false;
    *value = number < setting->most ? number : setting->most;
    return true;
}

static void complain(Text *complaints, const Setting *setting, const char *value)
{
    enum { SHOWN_MAX = 64 };
    text_add(complaints, "weft: ignoring ");
    text_add(complaints, setting->name);
    text_add(complaints, "=\"");
    text_add_printable(complaints, value,
                       value + nanos_min(text_find(value, 0) - value, SHOWN_MAX));
    text_add(complaints, "\": expected ");
    text_add(complaints, setting->expected);
    text_add(complaints, "; using the default\n");
}

Settings settings_parse(char *(*lookup)(const char *name), Text *complaints)
{
    Settings settings = {0};
    for (const Setting *setting = table; setting < table + COUNT_OF(table); setting++) {
        const char *value = lookup(setting->name);
        void *field = (char *)&settings + setting->field;
        if (!value || !*value)
            continue;
        if (!setting->expected)
            *(const char **)field = value;
        else if (!parse(setting, text_skip_spaces(value), field))
            complain(complaints, setting, value);
    }
    return settings;
}

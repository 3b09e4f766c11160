/* The input is the values of the variables. weft must read each as libc's strtoull does, or
 * complain of it in one printable line. */
#include "fuzz.h"

#include <ctype.h>

#include "shim/base/settings.h"

static const char *const names[] = {"GOMAXPROCS", "WEFT_STATS", "WEFT_OFF", "WEFT_STRICT"};
static const unsigned most[] = {MAX_PS, 2, 1, 1};
static char *values[COUNT_OF(names)];

static char *look_up(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return values[i];
    return NULL;
}

static bool is_number(const char *text, unsigned long long *number)
{
    char *rest;
    *number = strtoull(text, &rest, 10);
    if (rest == text || strchr(text, '-'))
        return false;
    while (isspace((unsigned char)*rest))
        rest++;
    return !*rest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Input input = {data, data + size};
    char chars[1024];
    Text complaints = TEXT_IN(chars);
    int lines = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        values[i] = input_string(&input);
    Settings settings = settings_parse(look_up, &complaints);
    const unsigned read[] = {settings.procs, settings.stats, settings.off, settings.strict};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        unsigned long long number;
        bool is_good = is_number(values[i], &number) && (i ? number <= most[i] : number >= 1);
        REQUIRE(read[i] == (!is_good ? 0 : number < MAX_PS ? number : MAX_PS));
        lines += !is_good && *values[i];
        free(values[i]);
    }
    for (const char *at = chars; *at; at++) {
        REQUIRE(*at == '\n' || !iscntrl((unsigned char)*at));
        lines -= *at == '\n';
    }
    REQUIRE(lines == 0);
    return 0;
}

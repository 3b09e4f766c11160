#include "common.h"

#include <stdarg.h>

static struct {
    const char *name;
    void (*run)(void);
} cases[64];
static int case_count;

void case_register(const char *name, void (*run)(void))
{
    CHECK_LT(case_count, COUNT_OF(cases));
    cases[case_count].name = name;
    cases[case_count++].run = run;
}

bool under_weft(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded && strstr(preloaded, "libweft") && !getenv("EXPECT_KERNEL_THREADS");
}

long weft_procs(void)
{
    return number_from_environment("GOMAXPROCS");
}

long number_from_environment(const char *name)
{
    const char *value = getenv(name);
    if (!value)
        FAIL("this case needs %s to be set", name);
    return strtol(value, NULL, 10);
}

void require(bool available, const char *what)
{
    if (!available) {
        dprintf(STDERR_FILENO, "needs %s", what);
        _exit(EXIT_SKIPPED);
    }
}

void case_fail(const char *file, int line, const char *format, ...)
{
    const char *error = errno ? strerrorname_np(errno) : "0";
    char message[400], report[600];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    snprintf(report, sizeof report, "%s:%d: %s (errno %s)\n", file, line, message, error);
    _exit(write(STDERR_FILENO, report, strlen(report)) < 0 ? 2 : 1);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < case_count; i++) {
        if (argc < 2) {
            puts(cases[i].name);
        } else if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    if (argc >= 2)
        FAIL("no case is named %s", argv[1]);
    return 0;
}

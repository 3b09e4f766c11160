/* Usage: TESTS [--filter GLOB]
 * Runs each test in a process of its own, as many at once as there are processors. */
#include "criterion/criterion.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SKIPPED = 77, SLOW_SECONDS = 10 };

typedef struct Entry {
    const char *name;
    const Suite *suite;
    void (*body)(void);
    pid_t child;
    time_t start;
    struct Entry *next;
} Entry;

static Entry *entries, **end = &entries;
static const Entry *current;
static atomic_bool has_failed;
static int running, passes, failures, skips;

void plain_register(const char *name, const Suite *suite, void (*body)(void))
{
    if (!(*end = malloc(sizeof **end)))
        abort();
    **end = (Entry){.name = name, .suite = suite, .body = body};
    end = &(*end)->next;
}

static void say(const char *format, va_list arguments)
{
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void plain_fail(const char *file, int line, const char *what, const char *format, ...)
{
    va_list arguments;
    has_failed = true;
    fprintf(stderr, "%s:%d: false: %.200s\n", file, line, what);
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void plain_end(void)
{
    _exit(1);
}

void cr_skip_test(const char *format, ...)
{
    va_list arguments;
    fprintf(stderr, "skipped: %s: ", current->name);
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    _exit(has_failed ? 1 : SKIPPED);
}

static void start(Entry *entry)
{
    if ((entry->child = fork()) < 0)
        abort();
    running++;
    entry->start = time(NULL);
    if (entry->child)
        return;
    current = entry;
    alarm(entry->suite->timeout);
    if (entry->suite->init)
        entry->suite->init();
    entry->body();
    if (entry->suite->fini)
        entry->suite->fini();
    exit(has_failed);
}

static void await_one(void)
{
    int status;
    pid_t child = wait(&status);
    Entry *entry = entries;
    while (entry && entry->child != child)
        entry = entry->next;
    if (!entry)
        abort();
    entry->child = 0;
    running--;
    /* On a busier machine, such a test may be taken for a hang. */
    if (time(NULL) - entry->start >= SLOW_SECONDS)
        fprintf(stderr, "slow: %s took %ld s\n", entry->name, time(NULL) - entry->start);
    if (status == 0) {
        passes++;
    } else if (status == W_EXITCODE(SKIPPED, 0)) {
        skips++;
    } else {
        fprintf(stderr, "FAILED: %s\n", entry->name);
        failures++;
    }
}

int main(int argc, char **argv)
{
    const char *filter = argc == 3 && strcmp(argv[1], "--filter") == 0 ? argv[2] : NULL;
    for (Entry *entry = entries; entry; entry = entry->next) {
        if (filter && fnmatch(filter, entry->name, FNM_EXTMATCH) != 0)
            continue;
        if (running == sysconf(_SC_NPROCESSORS_ONLN))
            await_one();
        start(entry);
    }
    while (running)
        await_one();
    printf("%d passed, %d failed, %d skipped\n", passes, failures, skips);
    return failures || (!passes && !filter);
}

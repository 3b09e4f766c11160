/* Runs each test in a process of its own, as Criterion does, but for those named as arguments. */
#include "criterion/criterion.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Entry {
    const char *name;
    const Suite *suite;
    void (*body)(void);
    struct Entry *next;
} Entry;

static Entry *entries;

void plain_register(const char *name, const Suite *suite, void (*body)(void))
{
    Entry *entry = malloc(sizeof *entry);
    cr_assert(entry);
    *entry = (Entry){name, suite, body, entries};
    entries = entry;
}

void plain_fail(const char *file, int line)
{
    fprintf(stderr, "%s:%d: assertion failed\n", file, line);
    _exit(1);
}

static bool passes(const Entry *entry)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        alarm(entry->suite->timeout);
        if (entry->suite->init)
            entry->suite->init();
        entry->body();
        if (entry->suite->fini)
            entry->suite->fini();
        exit(0);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool is_among(const char *name, char **names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

int main(int argc, char **argv)
{
    int count = 0, failures = 0;
    for (const Entry *entry = entries; entry; entry = entry->next) {
        if (argc > 1 && is_among(entry->name, argv + 1))
            continue;
        count++;
        if (!passes(entry)) {
            fprintf(stderr, "FAILED: %s\n", entry->name);
            failures++;
        }
    }
    printf("%d of %d tests failed\n", failures, count);
    return failures || !count;
}

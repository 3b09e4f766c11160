/* A directory of made-up files, which a test runs in. */
#pragma once

#include "unit.h"

#include <ftw.h>
#include <sys/stat.h>

static char top[] = "/tmp/weft-test-XXXXXX";

static void scratch_enter(void)
{
    cr_assert(mkdtemp(top) && chdir(top) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void scratch_remove(void)
{
    nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *path, const char *text)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(strndupa(path, slash - path), 0700);
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

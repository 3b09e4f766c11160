/* weft adds nothing to a program but what it must. */
#include "run.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

Test(footprint, threadless_program_is_unchanged)
{
    expect_silence(RUN("threadless", "nothing_changes", EXPECT_OFF));
    expect_silence(RUN("threadless", "nothing_changes", PRELOAD, PROVEN));
    expect_silence(RUN("threadless", "nothing_changes", PRELOAD, PROVEN, "GOMAXPROCS=junk"));
}

Test(footprint, every_export_replaces_one_of_libc)
{
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    /* NOLINTNEXTLINE(cert-env33-c): the command is fixed at build time */
    FILE *symbols = popen("nm --dynamic --defined-only '" LIBRARY "'", "r");
    char type, name[200];
    int exports = 0;

    cr_assert(libc && symbols);
    while (fscanf(symbols, "%*s %c %199s", &type, name) == 2) {
        if (type == 'A') /* the name of a symbol version */
            continue;
        name[strcspn(name, "@")] = '\0';
        cr_expect(dlsym(libc, name), "weft exports %s", name);
        exports++;
    }
    cr_assert_eq(pclose(symbols), 0);
    cr_assert_gt(exports, 0);
}

#include "run.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

void expect_exit(Run run, int code)
{
    cr_assert(WIFEXITED(run.status) && WEXITSTATUS(run.status) == code, "expected exit %d of\n%s",
              code, run.transcript);
}

void expect_signal(Run run, int signal)
{
    cr_assert(!run.timed_out && WIFSIGNALED(run.status) && WTERMSIG(run.status) == signal,
              "expected \"%s\" of\n%s", strsignal(signal), run.transcript);
    cr_assert(!*run.errors, "expected silence of\n%s", run.transcript);
}

void expect_silence(Run run)
{
    expect_exit(run, 0);
    cr_assert(!*run.errors, "expected silence of\n%s", run.transcript);
}

/* Returns the next line, or NULL if this one is anything but statistics. */
static const char *parse_stats(const char *line, Stats *stats)
{
    int length = 0;
    /* NOLINTNEXTLINE(cert-err34-c): `length` shows whether all was read */
    sscanf(line,
           "weft: pid=%ld procs=%ld gs_made=%ld peak_gs=%ld peak_ms=%ld switches=%ld steals=%ld "
           "handoffs=%ld preemptions=%ld polls=%ld trapped_calls=%ld%n",
           &stats->pid, &stats->procs, &stats->gs_made, &stats->peak_gs, &stats->peak_ms,
           &stats->switches, &stats->steals, &stats->handoffs, &stats->preemptions, &stats->polls,
           &stats->trapped_calls, &length);
    return length && line[length] == '\n' ? line + length + 1 : NULL;
}

Stats expect_active(Run run)
{
    Stats own = {0}, stats;
    int own_lines = 0;

    expect_exit(run, 0);
    for (const char *line = run.errors; *line;) {
        line = parse_stats(line, &stats);
        cr_assert(line, "expected only statistics of\n%s", run.transcript);
        if (stats.pid == run.pid) {
            own = stats;
            own_lines++;
        }
    }
    cr_assert(own_lines == 1 && own.gs_made >= 2, "expected weft to be active in\n%s",
              run.transcript);
    return own;
}

Run expect_line(Run run, const char *prefix)
{
    char *end = strchr(run.errors, '\n');
    cr_assert(end && strncmp(run.errors, prefix, strlen(prefix)) == 0, "expected \"%s\" of\n%s",
              prefix, run.transcript);
    run.errors = end + 1;
    return run;
}

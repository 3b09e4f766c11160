/* WEFT_TRACE, as jq reads it, and WEFT_SCHEDTRACE. */
#include "run.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TRACED(program, name, ...) RUN(program, name, PRELOAD, PROVEN, __VA_ARGS__)
#define TO_FILE "WEFT_TRACE=trace.json"
#define CANNOT_WRITE "weft: cannot write WEFT_TRACE file "

static char directory[] = "/tmp/weft-trace-XXXXXX";

static void enter_directory(void)
{
    cr_assert(mkdtemp(directory) && chdir(directory) == 0);
}

static void remove_directory(void)
{
    glob_t files = {0};
    glob("*.json", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);
    rmdir(directory);
}

TestSuite(trace, .init = enter_directory, .fini = remove_directory);

/* The query must give a number. It may use `runs` and `marks(name)`, which are arrays. */
static long query_file(const char *path, const char *query)
{
    char command[1000], answer[32] = "", *end;
    snprintf(command, sizeof command,
             "jq 'def runs: [.traceEvents[] | select(.ph == \"X\")];"
             "def marks(n): [.traceEvents[] | select(.ph == \"i\" and .name == n)]; %s' %s",
             query, path);
    FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c): the test makes the command */
    cr_assert(output && fgets(answer, sizeof answer, output) && pclose(output) == 0, "%s", command);
    long number = strtol(answer, &end, 10);
    cr_assert_str_eq(end, "\n", "%s", command);
    return number;
}

#define QUERY(query) query_file("trace.json", query)
#define RUNS_WHERE(condition) "runs | map(select(" condition ")) | length"
#define OVERLAPS                                               \
    "[runs | group_by(.tid)[] | . as $r | range(1; length) | " \
    "select($r[. - 1].ts + $r[. - 1].dur > $r[.].ts + 0.01)] | length"

Test(trace, runs_say_why_they_stopped)
{
    Stats stats = expect_active(TRACED("traced", "every_stop", TO_FILE, "GOMAXPROCS=1"));
    cr_expect_gt(QUERY(RUNS_WHERE(".args | .stop == \"park\" and .call == \"clock_nanosleep\"")),
                 0);
    cr_expect_gt(QUERY(RUNS_WHERE(".args | .stop == \"handoff\" and .call == \"fsync\"")), 0);
    cr_expect_gt(QUERY(RUNS_WHERE(".args.stop == \"yield\"")), 0);
    cr_expect_eq(QUERY(RUNS_WHERE(".args.stop == \"exit\"")), 3);
    cr_expect_eq(QUERY("runs | map(select(.args.stop == \"running\"))[0].args.g"), stats.pid);
    cr_expect_gt(stats.preemptions, 0);
    cr_expect_eq(QUERY("marks(\"preemption\") | length"), stats.preemptions);
    cr_expect_gt(QUERY("marks(\"handoff\") | length"), 0);
    cr_expect_gt(QUERY(RUNS_WHERE(".name == \"a\\\"\\\\\\n\\u00e9\\\\xff\\\\xe2\\\\x82\"")), 0);
    cr_expect_eq(QUERY(OVERLAPS), 0);
}

Test(trace, each_p_has_a_track_and_steals_are_marked)
{
    Stats stats =
        expect_active(TRACED("workloads", "bursts_from_one_thread", TO_FILE, "GOMAXPROCS=4"));
    cr_expect_eq(
        QUERY("[.traceEvents[] | select(.args.name // \"\" | test(\"^P[0-9]\"))] | length"), 4);
    cr_expect_gt(QUERY("runs | group_by(.tid) | length"), 1);
    cr_expect_eq(QUERY("runs | group_by(.args.g) | length"), stats.gs_made);
    cr_expect_gt(stats.steals, 0);
    cr_expect_eq(QUERY("marks(\"steal\") | map(select(.args.from + 1 != .tid)) | length"),
                 stats.steals);
    cr_expect_eq(QUERY(OVERLAPS), 0);
}

Test(trace, every_run_is_written_or_counted)
{
    expect_active(TRACED("traced", "flood", TO_FILE, "GOMAXPROCS=1", "ROUNDS=50000"));
    cr_expect_geq(QUERY("(runs | length) + .otherData.dropped_events"), 50000);
}

Test(trace, children_leave_the_parents_file_alone)
{
    Run run = TRACED("traced", "children", TO_FILE, "GOMAXPROCS=2");
    char *second = strstr(expect_line(run, CANNOT_WRITE).errors, CANNOT_WRITE);
    cr_assert(second && strstr(second, "put %p in the name"), "%s", run.transcript);
    expect_exit(run, 0);
    cr_expect_gt(QUERY(RUNS_WHERE(".name == \"parent\"")), 0);
    cr_expect_eq(QUERY(RUNS_WHERE(".name == \"child\"")), 0);
}

Test(trace, each_process_can_have_its_own_file)
{
    Stats stats = expect_active(TRACED("traced", "children", "WEFT_TRACE=%%p-%p.json"));
    glob_t files;
    cr_assert(glob("%p-*.json", 0, NULL, &files) == 0 && files.gl_pathc == 3);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i];
        long pid = strtol(path + strlen("%p-"), NULL, 10);
        cr_expect_eq(query_file(path, "runs[0].pid"), pid);
        cr_expect_eq(query_file(path, RUNS_WHERE(".name == \"child\"")) > 0, pid != stats.pid);
    }
    globfree(&files);
}

Test(trace, file_is_hidden_and_outlasts_a_tidy_program)
{
    expect_active(TRACED("traced", "close_everything", TO_FILE));
    cr_expect_gt(QUERY(RUNS_WHERE(".name == \"after\"")), 0);
}

Test(trace, file_is_whole_after_a_kill_or_an_exec)
{
    expect_signal(TRACED("traced", "killed", TO_FILE), SIGKILL);
    cr_expect_gt(QUERY(RUNS_WHERE(".name == \"victim\"")), 0);
    expect_silence(TRACED("traced", "replaced", TO_FILE));
    cr_expect_gt(QUERY(RUNS_WHERE(".name == \"before_exec\"")), 0);
    cr_expect_eq(QUERY(RUNS_WHERE(".name == \"victim\"")), 0);
}

Test(trace, failed_write_ends_the_trace_and_nothing_else)
{
    Run run = TRACED("traced", "flood_a_small_disk", TO_FILE, "GOMAXPROCS=1");
    expect_active(expect_line(run, CANNOT_WRITE));
    cr_expect(strstr(run.errors, "limit on file size"));
    cr_expect_gt(QUERY(".traceEvents | length"), 0);
}

Test(trace, bad_path_gets_one_line)
{
    expect_active(expect_line(TRACED("workloads", "one_more_thread", "WEFT_TRACE=/no/such/place"),
                              CANNOT_WRITE "\"/no/such/place\": no such directory"));
    expect_active(expect_line(TRACED("workloads", "one_more_thread", "WEFT_TRACE=/dev/null"),
                              CANNOT_WRITE "\"/dev/null\": it is not a regular file"));
}

Test(trace, threadless_program_is_unchanged)
{
    expect_silence(TRACED("threadless", "nothing_changes", TO_FILE, "WEFT_SCHEDTRACE=1"));
    cr_expect_neq(access("trace.json", F_OK), 0);
}

Test(schedtrace, lines_follow_the_load_at_the_interval)
{
    Run run = RUN("traced", "idle_then_busy", PRELOAD, "WEFT_STRICT=1", "GOMAXPROCS=2",
                  "WEFT_SCHEDTRACE=5");
    long last_period = -1, most_queued = 0;

    expect_exit(run, 0);
    for (const char *line = run.errors; *line;) {
        long time, idle_ps, ms, spinning, idle_ms, global, local[2];
        int length = 0;
        /* NOLINTNEXTLINE(cert-err34-c): `length` shows whether all was read */
        sscanf(line,
               "SCHED %ldms: gomaxprocs=2 idleprocs=%ld threads=%ld spinningthreads=%ld "
               "idlethreads=%ld runqueue=%ld [%ld %ld]%n",
               &time, &idle_ps, &ms, &spinning, &idle_ms, &global, local, local + 1, &length);
        cr_assert(length && line[length] == '\n', "%s", run.transcript);
        cr_assert(time / 5 > last_period && idle_ps <= 2 && idle_ms < ms, "%s", run.transcript);
        last_period = time / 5;
        if (global + local[0] + local[1] > most_queued)
            most_queued = global + local[0] + local[1];
        line += length + 1;
    }
    cr_assert(most_queued > 0, "%s", run.transcript);
}

Test(schedtrace, bad_interval_gets_one_line)
{
    expect_active(expect_line(TRACED("workloads", "one_more_thread", "WEFT_SCHEDTRACE=1s"),
                              "weft: ignoring WEFT_SCHEDTRACE=\"1s\": expected a whole number"));
}

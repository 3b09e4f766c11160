/* Runs a case of a program in test/programs, and checks how it went. */
#pragma once

#include <criterion/criterion.h>
#include <stdbool.h>

#define LIBRARY BUILD_DIRECTORY "/libweft.so"
#define PRELOAD "LD_PRELOAD=" LIBRARY
/* The settings under which a run either proves that weft was active, or fails. */
#define PROVEN "WEFT_STRICT=1", "WEFT_STATS=1"
/* Tells the program that weft, though preloaded, should leave its threads to the kernel. */
#define EXPECT_OFF "EXPECT_KERNEL_THREADS=1"

typedef struct {
    int pid, status;
    bool timed_out;
    char *errors;     /* all of stderr */
    char *transcript; /* the command and its output, for a failure's message */
} Run;

typedef struct {
    long pid, procs, gs_made, peak_gs, peak_ms, switches, steals, handoffs, preemptions, polls;
    long trapped_calls;
} Stats;

/* The arguments after the case's name are its whole environment, but for EMULATED. */
#define RUN(program, name, ...) run_case(program, name, (const char *[]){__VA_ARGS__, NULL})
Run run_case(const char *program, const char *name, const char **settings);

void expect_exit(Run run, int code);
void expect_signal(Run run, int signal);
/* Exit 0 and nothing on stderr. */
void expect_silence(Run run);
/* Exit 0, the process's statistics, and nothing else on stderr but its children's. */
Stats expect_active(Run run);
/* The case passes without weft, weft says why it stays off, and WEFT_STRICT makes that fatal. */
void expect_off(const char *program, const char *name);
/* The first line on stderr starts with `prefix`. Returns the run without that line. */
Run expect_line(Run run, const char *prefix);

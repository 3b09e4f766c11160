/* WEFT_FOREIGN. */
#include "run.h"

#define KERNEL_THREAD "driver_kernel_thread()->long"
#define CALL_BACK "driver_call_back(ptr,long)->long"
#define VALUES                                                                                 \
    "driver_digits(char,double,uchar,float,short,double,ushort,double,int,double,uint,double," \
    "long,double,ptr,double,double)->double; driver_negate(char)->char;"                       \
    "driver_halve(float)->float; driver_third(longdouble)->longdouble;"                        \
    "driver_swap_errno(int)->int; log(double)->double; floor(double)->double"
#define IGNORING "weft: ignoring WEFT_FOREIGN entry "

#define RUN_FOREIGN(name, entries, ...) \
    RUN("foreign", name, PRELOAD, PROVEN, "WEFT_FOREIGN=" entries, __VA_ARGS__)
#define EXPECT_PASSES(name, entries)                                                \
    do {                                                                            \
        expect_active(RUN_FOREIGN(name, entries, "GOMAXPROCS=1"));                  \
        expect_active(RUN_FOREIGN(name, entries, "GOMAXPROCS=4", "LD_BIND_NOW=1")); \
    } while (0)

/* A thread may still be preempted on its way to a call. */
enum { STRAY_PREEMPTIONS = 8 };

Test(foreign, values_pass_intact)
{
    EXPECT_PASSES("values_pass_intact", VALUES);
}

Test(foreign, each_thread_keeps_one_kernel_thread)
{
    EXPECT_PASSES("each_thread_keeps_one_kernel_thread", KERNEL_THREAD);
}

Test(foreign, calls_hold_no_p_and_are_not_preempted)
{
    cr_assert_lt(
        expect_active(RUN_FOREIGN("calls_hold_no_p", CALL_BACK, "GOMAXPROCS=1")).preemptions,
        STRAY_PREEMPTIONS);
}

Test(foreign, call_that_makes_the_first_thread_stays_put)
{
    Run run = RUN_FOREIGN("call_makes_the_first_thread", CALL_BACK, "GOMAXPROCS=1");
    cr_assert_lt(expect_active(run).preemptions, STRAY_PREEMPTIONS);
}

Test(foreign, callbacks_are_ordinary_code)
{
    EXPECT_PASSES("callbacks_are_ordinary_code", CALL_BACK ";" VALUES);
}

Test(foreign, zlib)
{
    EXPECT_PASSES("zlib", "compress2(ptr,ptr,ptr,ulong,int)->int;inflate(ptr,int)->int");
}

Test(foreign, sqlite_is_loaded_late_and_again)
{
    EXPECT_PASSES("sqlite_is_loaded_late_and_again", "sqlite3_exec(ptr,ptr,ptr,ptr,ptr)->int");
}

Test(foreign, go_library_runs_under_weft_only_if_named)
{
    const char *entries = "WEFT_FOREIGN=gopher_sum(long)->long;gopher_survives_fault()->int";
    expect_active(RUN("foreign_go", "threads_call_go", PRELOAD, PROVEN, entries, "GOMAXPROCS=1"));
    expect_active(RUN("foreign_go", "threads_call_go", PRELOAD, PROVEN, entries, "GOMAXPROCS=4"));
    expect_silence(expect_line(RUN("foreign_go", "threads_call_go", PRELOAD, EXPECT_OFF),
                               "weft: staying on kernel threads: the process has a Go runtime"));
}

Test(foreign, loader_is_undisturbed)
{
    EXPECT_PASSES("loader_is_undisturbed", KERNEL_THREAD);
}

Test(foreign, fork_during_lookups)
{
    EXPECT_PASSES("fork_during_lookups", KERNEL_THREAD);
}

Test(foreign, libffi_is_loaded_only_when_needed)
{
    expect_active(RUN("foreign", "nothing_is_wrapped", PRELOAD, PROVEN));
    expect_silence(RUN_FOREIGN("nothing_is_wrapped", VALUES, "WEFT_OFF=1", EXPECT_OFF));
}

Test(foreign, bad_entry_is_named_and_spoils_no_other)
{
    Run run = RUN_FOREIGN("values_pass_intact", "f(str)->int;;" VALUES ";log()->int;g\n(",
                          "GOMAXPROCS=2");
    run = expect_line(run, IGNORING "\"f(str)->int\": str is not one of the types void, ptr");
    run = expect_line(run, IGNORING "\"log()->int\": an earlier entry has this name");
    expect_active(expect_line(run, IGNORING "\"g?(\": expected a type"));
}

Test(foreign, name_that_never_resolves_is_reported_once)
{
    const char *message = IGNORING "\"nowhere\": no such function";
    expect_active(expect_line(
        RUN_FOREIGN("callbacks_are_ordinary_code", "nowhere()->void;" CALL_BACK, "GOMAXPROCS=2"),
        message));
    expect_silence(
        expect_line(RUN_FOREIGN("no_thread", "nowhere()->void", "GOMAXPROCS=2"), message));
    expect_silence(expect_line(RUN_FOREIGN("no_thread", "stdout()->void", "GOMAXPROCS=2"),
                               IGNORING "\"stdout\": no such function"));
}

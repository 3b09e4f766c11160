/* Where weft cannot be safe, the program runs wholly on kernel threads. */
#include "run.h"

#include <string.h>

/* gcc's shared AddressSanitizer otherwise refuses to start after any preloaded library. */
#define ANY_LINK_ORDER "ASAN_OPTIONS=verify_asan_link_order=0"

void expect_off(const char *program, const char *name)
{
    expect_silence(RUN(program, name, EXPECT_OFF));

    Run lenient = RUN(program, name, PRELOAD, EXPECT_OFF, ANY_LINK_ORDER, "WEFT_STATS=1");
    expect_silence(expect_line(lenient, "weft: staying on kernel threads: "));

    Run strict = RUN(program, name, PRELOAD, EXPECT_OFF, ANY_LINK_ORDER, PROVEN);
    expect_exit(strict, 125);
    cr_assert_str_empty(expect_line(strict, "weft: cannot run: ").errors);
}

Test(staying_off, own_seccomp_filter)
{
    expect_off("obstacles", "own_filter");
}

Test(staying_off, writable_code_denied_by_the_kernel)
{
    expect_off("obstacles", "writable_code_denied");
}

Test(staying_off, writable_code_denied_by_a_filter)
{
    expect_off("obstacles", "writable_code_filtered");
}

Test(staying_off, kernel_thread_already_running)
{
    expect_off("obstacles", "raw_kernel_thread");
}

Test(staying_off, first_thread_made_on_an_alternate_stack)
{
    expect_off("obstacles", "alternate_stack");
    expect_line(RUN("obstacles", "alternate_stack", PRELOAD, EXPECT_OFF),
                "weft: staying on kernel threads: the first thread is made on an alternate");
}

Test(staying_off, unknown_kinds_of_mutex)
{
    expect_off("unknown_libc", "other_kinds_of_mutex");
}

Test(staying_off, address_sanitizer)
{
    expect_off("sanitized-address", "three_waves_of_ten");
}

Test(staying_off, thread_sanitizer)
{
    if (strstr(RUN("sanitized-thread", "three_waves_of_ten", EXPECT_OFF).errors, "unsupported VMA"))
        cr_skip_test("needs an address space of a size that ThreadSanitizer knows");
    expect_off("sanitized-thread", "three_waves_of_ten");
}

Test(staying_off, go_build_note)
{
    expect_off("go_note", "use_threads");
    expect_line(RUN("go_note", "use_threads", PRELOAD, EXPECT_OFF),
                "weft: staying on kernel threads: the process has a Go runtime");
}

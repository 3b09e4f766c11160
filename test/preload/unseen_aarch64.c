/* Where weft cannot see a call, or cannot be safe, it says so. */
#include "run.h"

Test(unseen, call_in_writable_code_draws_a_warning)
{
    Run run = RUN("generated_aarch64", "blocks_in_writable_code", PRELOAD, PROVEN, "GOMAXPROCS=1");
    expect_active(expect_line(run, "weft: a system call in writable or shared code went straight"));
}

Test(unseen, object_that_cannot_be_patched_is_refused)
{
    Run run = RUN("loading_aarch64", "writable_code_denied_later", PRELOAD, PROVEN);
    expect_active(expect_line(run, "weft: refusing new code that makes system calls: a policy"));
}

Test(staying_off, tagged_addresses)
{
    expect_off("processor_aarch64", "tagged_addresses");
}

/* weft patches before it opens its descriptors, so this is a failure that it must undo. */
Test(staying_off, patches_are_undone)
{
    expect_off("loading_aarch64", "too_few_descriptors");
}

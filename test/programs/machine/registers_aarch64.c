#include "registers.h"
#include "state_aarch64.h"
#include "test/programs/support/common.h"

#include <sys/auxv.h>
#include <sys/prctl.h>

/* NZCV; the default NaN, flushing and rounding; the sticky exceptions and saturation. */
static const uint64_t FLAGS = 0xf0000000, CONTROLS = 0x03c00000, STATUS = 0x0800009f;

const size_t red_zone = 0;
atomic_int spins_may_end;

static void invent(State *before, State *after, unsigned seed, bool is_scalable)
{
    scramble(before, sizeof *before, &seed);
    before->flags &= FLAGS;
    before->fpcr &= CONTROLS;
    before->fpsr &= STATUS;
    memset(after, 0, sizeof *after);
    before->is_scalable = after->is_scalable = is_scalable;
}

static void check_same(const State *before, const State *after, size_t bytes_below_stack)
{
    size_t first = STATE_BELOW_STACK_SIZE - bytes_below_stack;
    size_t vectors =
        before->is_scalable ? 34 * (MUST(prctl(PR_SVE_GET_VL)) & PR_SVE_VL_LEN_MASK) : 32 * 16;
    for (int i = 0; i < COUNT_OF(before->general); i++)
        if (before->general[i] != after->general[i])
            FAIL("x%d changed", i);
    CHECK_EQ(after->flags, before->flags);
    CHECK_EQ(after->fpcr, before->fpcr);
    CHECK_EQ(after->fpsr, before->fpsr);
    CHECK(memcmp(before->vectors, after->vectors, vectors) == 0);
    CHECK(memcmp(before->below_stack + first, after->below_stack + first, bytes_below_stack) == 0);
}

/* The kernel keeps only the low 128 bits of each vector across a call. */
void check_call(unsigned seed, long number, const long arguments[3], long result)
{
    State before, after;
    invent(&before, &after, seed, false);
    before.general[8] = number;
    memcpy(before.general, arguments, 3 * sizeof *arguments);
    state_across_syscall(&before, &after);
    before.general[0] = result;
    check_same(&before, &after, red_zone);
}

void check_spin(unsigned seed, size_t bytes_below_stack)
{
    State before, after;
    invent(&before, &after, seed, getauxval(AT_HWCAP) & HWCAP_SVE);
    state_across_spin(&before, &after);
    check_same(&before, &after, bytes_below_stack);
}

void end_spins(void)
{
    spins_may_end = 1;
}

#include "registers.h"
#include "state_x86_64.h"
#include "test/programs/support/common.h"

#include <cpuid.h>

enum {
    ARITHMETIC_FLAGS = 0x8d5,
    /* Offsets in an XSAVE area, and the fields there that choose the rounding. */
    X87_CONTROL = 0,
    MXCSR = 24,
    XMM = 160,
    XMM_SIZE = 256,
    COMPONENTS_PRESENT = 512,
    X87_DEFAULT = 0x37f,
    X87_ROUNDING_SHIFT = 10,
    MXCSR_DEFAULT = 0x1f80,
    MXCSR_ROUNDING_SHIFT = 13,
};

const size_t red_zone = 128;
const char *_Atomic spin_target = spin_again;

static uint64_t components(void)
{
    uint32_t enabled, high;
    __asm__("xgetbv" : "=a"(enabled), "=d"(high) : "c"(0));
    return enabled & XSAVE_COMPONENTS;
}

typedef struct {
    unsigned offset, size;
} Span;

/* Where an XSAVE area keeps a component's vector registers. Empty if there are none. */
static Span vectors_of(int component)
{
    Span span = {0, 0};
    unsigned unused;
    if (component == 1)
        return (Span){XMM, XMM_SIZE};
    if (components() >> component & 1)
        __cpuid_count(0xd, component, span.size, span.offset, unused, unused);
    return span;
}

static void invent(State *state, unsigned seed)
{
    memset(state, 0, sizeof *state);
    scramble(state, offsetof(State, extended), &seed);
    state->flags &= ARITHMETIC_FLAGS;
    for (int component = 1; component < 8; component++) {
        Span span = vectors_of(component);
        scramble(state->extended + span.offset, span.size, &seed);
    }
    uint16_t control = X87_DEFAULT | (rand_r(&seed) % 4) << X87_ROUNDING_SHIFT;
    uint32_t mxcsr = MXCSR_DEFAULT | (rand_r(&seed) % 4) << MXCSR_ROUNDING_SHIFT;
    uint64_t present = components();
    memcpy(state->extended + X87_CONTROL, &control, sizeof control);
    memcpy(state->extended + MXCSR, &mxcsr, sizeof mxcsr);
    memcpy(state->extended + COMPONENTS_PRESENT, &present, sizeof present);
}

static void check_same(const State *before, const State *after, size_t bytes_below_stack)
{
    size_t first = STATE_BELOW_STACK_SIZE - bytes_below_stack;
    for (int i = 0; i < REGISTER_COUNT; i++)
        if (before->general[i] != after->general[i])
            FAIL("general register %d changed", i);
    for (int component = 1; component < 8; component++) {
        Span span = vectors_of(component);
        if (memcmp(before->extended + span.offset, after->extended + span.offset, span.size) != 0)
            FAIL("the vector registers of component %d changed", component);
    }
    CHECK_EQ(after->flags & ARITHMETIC_FLAGS, before->flags);
    CHECK(memcmp(before->extended + X87_CONTROL, after->extended + X87_CONTROL, 2) == 0);
    CHECK(memcmp(before->extended + MXCSR, after->extended + MXCSR, 4) == 0);
    CHECK(memcmp(before->below_stack + first, after->below_stack + first, bytes_below_stack) == 0);
}

void check_call(unsigned seed, long number, const long arguments[3], long result)
{
    State before, after = {0};
    invent(&before, seed);
    before.general[RAX] = number;
    before.general[RDI] = arguments[0];
    before.general[RSI] = arguments[1];
    before.general[RDX] = arguments[2];
    state_across_syscall(&before, &after);
    /* The instruction itself overwrites these. */
    before.general[RAX] = result;
    before.general[RCX] = after.general[RCX];
    before.general[R11] = after.general[R11];
    check_same(&before, &after, red_zone);
}

void check_spin(unsigned seed, size_t bytes_below_stack)
{
    State before, after = {0};
    invent(&before, seed);
    state_across_spin(&before, &after);
    check_same(&before, &after, bytes_below_stack);
}

void end_spins(void)
{
    spin_target = spin_done;
}

/* Every register, and the memory below the stack pointer, outlives a switch of threads. */
#include "registers.h"

#include "support/common.h"

#include <cpuid.h>

enum {
    RED_ZONE = 128,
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

const char *_Atomic spin_target = spin_again;

static uint64_t components(void)
{
    uint32_t enabled, high;
    __asm__("xgetbv" : "=a"(enabled), "=d"(high) : "c"(0));
    return enabled & XSAVE_COMPONENTS;
}

static void scramble(void *memory, size_t size, unsigned *seed)
{
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)memory)[i] = rand_r(seed);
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

static void check_call(unsigned seed, long number, const long arguments[3], long result)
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
    check_same(&before, &after, RED_ZONE);
}

static Channel ring[SEVERAL];

/* The first call traps, and later ones may take a patch. */
static void call_in_turn(long seat)
{
    struct timespec moment = {0, 1000};
    char token;
    for (unsigned lap = 0; lap < 20; lap++) {
        unsigned seed = lap * SEVERAL + seat;
        check_call(seed, SYS_read, (long[]){ring[seat].reader, (long)&token, 1}, 1);
        send_byte(ring[(seat + 1) % SEVERAL].writer, token);
        check_call(seed, SYS_nanosleep, (long[]){(long)&moment, 0, 0}, 0);
        check_call(seed, SYS_sched_yield, (long[]){0, 0, 0}, 0);
        check_call(seed, SYS_close, (long[]){-1, 0, 0}, -EBADF);
    }
}

CASE(survive_blocking_calls)
{
    for (int i = 0; i < SEVERAL; i++)
        ring[i] = socket_channel();
    send_byte(ring[0].writer, 'x');
    crowd_run(SEVERAL, call_in_turn);
}

static atomic_int arrived;
static size_t untouched_below_stack;

static void spin_with_state(long index)
{
    State before, after = {0};
    invent(&before, index);
    arrived++;
    state_across_spin(&before, &after);
    check_same(&before, &after, untouched_below_stack);
}

static void spin_several(int signal)
{
    Crowd crowd = crowd_start(SEVERAL, spin_with_state);
    AWAIT(arrived == SEVERAL);
    for (int i = 0; i < 2 * SEVERAL; i++) {
        settle();
        if (signal)
            pthread_kill(crowd.threads[i % SEVERAL], signal);
    }
    spin_target = spin_done;
    crowd_join(crowd);
}

CASE(survive_preemption)
{
    untouched_below_stack = STATE_BELOW_STACK_SIZE;
    spin_several(0);
}

static void overwrite_state(int signal, siginfo_t *info UNUSED, void *context UNUSED)
{
    check_call(signal, SYS_sched_yield, (long[]){0, 0, 0}, 0);
}

CASE(survive_handlers)
{
    untouched_below_stack = RED_ZONE;
    handle(SIGUSR1, overwrite_state, 0);
    spin_several(SIGUSR1);
}

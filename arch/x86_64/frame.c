/* Whole Frames, and the kernel's signal frame (arch/x86/kernel/signal_64.c sets the format). */
#include <limits.h>
#include <string.h>

#include "arch/frame.h"
#include "arch/x86_64/state.h"

/* The kernel's ucontext, which ends well before glibc's does. */
typedef struct KernelContext {
    unsigned long flags;
    void *link;
    stack_t altstack;
    greg_t regs[NGREG];
    void *state;
    uint64_t reserved[8];
    uint64_t mask;
} KernelContext;

typedef struct KernelFrame {
    uintptr_t restorer;
    KernelContext context;
    siginfo_t info;
} KernelFrame;

enum { CONTEXT_FLAGS = 7 }; /* UC_FP_XSTATE, UC_SIGCONTEXT_SS and UC_STRICT_RESTORE_SS */
enum { FLAG_RESUME = 0x10000 };
enum { FLAGS_WRITABLE = 0x50dd5, LEGACY_STATE_SIZE = 512 };
static const greg_t USER_SEGMENTS = 0x33 | 0x2bL << 48;

void arch_frame_load(const Frame *frame, uint64_t features);
extern const char arch_handler_return[];
noreturn void arch_sigreturn_at(const KernelContext *context);

size_t arch_state_size(void)
{
    return (arch_state_format.size + FP_XSTATE_MAGIC2_SIZE + 63) & -64UL;
}

size_t arch_frame_state_size(const Frame *frame)
{
    return ((const StateHead *)frame->state)->software.extended_size;
}

static void describe_state(StateHead *state, uint64_t features, uint32_t size)
{
    state->software = (struct _fpx_sw_bytes){.magic1 = FP_XSTATE_MAGIC1,
                                             .extended_size = size + FP_XSTATE_MAGIC2_SIZE,
                                             .xstate_bv = features,
                                             .xstate_size = size};
    *(uint32_t *)((char *)state + size) = FP_XSTATE_MAGIC2;
    memset(state->reserved, 0, sizeof state->reserved);
}

/* Of the registers as they are. Returns the components that it has. */
static uint64_t save_state(StateHead *state)
{
    uint64_t features = arch_state_format.enabled & ~(uint64_t)STATE_TILES;
    state->in_use = 0;
    __asm__ volatile("xsave64 (%0)"
                     :
                     : "r"(state), "a"((uint32_t)features), "d"(features >> 32)
                     : "memory");
    describe_state(state, features, arch_state_format.plain_size);
    return features;
}

/* The next Context must not find this one's x87 stack. */
static void reset_x87(void)
{
    static const _Alignas(64) StateHead clean = {.mxcsr = DEFAULT_MXCSR};
    __asm__ volatile("xrstor64 %0" : : "m"(clean), "a"(STATE_X87), "d"(0));
}

/* arch_switch comes here, on a gate stack. */
__attribute__((used)) void arch_switch_keeping_all(Context *(*choose)(void *), void *arg)
{
    StateHead *state = __builtin_alloca_with_align(
        sizeof *state + (uint32_t)(arch_state_format.plain_size - sizeof *state) +
            FP_XSTATE_MAGIC2_SIZE,
        64UL * CHAR_BIT);
    Context *context = arch_context();
    uint64_t features = save_state(state);
    if (state->in_use & STATE_X87)
        reset_x87();
    context->keeps_all = false;
    arch_switch(choose, arg);
    context->keeps_all = true;
    __asm__ volatile("xrstor64 (%0)"
                     :
                     : "r"(state), "a"((uint32_t)features), "d"(features >> 32)
                     : "memory");
}

void arch_frame_widen(Frame *whole, void *state, const Frame *light)
{
    save_state(state);
    arch_context()->keeps_all = false;
    *whole = *light;
    whole->state = state;
    whole->regs[REG_RCX] = whole->regs[REG_RIP];
    whole->regs[REG_R11] = whole->regs[REG_EFL];
    whole->regs[REG_CSGSFS] = USER_SEGMENTS;
    for (int i = REG_ERR; i < NGREG; i++)
        whole->regs[i] = 0;
}

void arch_frame_capture(Frame *whole, void *state, const ucontext_t *context)
{
    const StateHead *saved = (const StateHead *)context->uc_mcontext.fpregs;
    memcpy(whole->regs, context->uc_mcontext.gregs, sizeof whole->regs);
    whole->state = memcpy(state, saved, saved->software.extended_size);
    /* A handler starts with the default key rights, but weft acts with the program's. */
    if (arch_features & FEATURE_PKRU)
        __asm__ volatile("xrstor64 (%0)" : : "r"(state), "a"(STATE_PKRU), "d"(0) : "memory");
}

void arch_frame_resume(const Frame *frame)
{
    uint64_t features = ((const StateHead *)frame->state)->software.xstate_bv;
    arch_frame_load(frame, features);
    reset_x87(); /* It was barred. */
}

static void fill_context(KernelContext *context, const Frame *frame, uint64_t mask)
{
    *context = (KernelContext){.flags = CONTEXT_FLAGS, .state = frame->state, .mask = mask};
    memcpy(context->regs, frame->regs, sizeof context->regs);
    context->regs[REG_OLDMASK] = (greg_t)mask;
}

/* The kernel marks the x87 and SSE state as in use, so that a handler's changes to them count. */
static void spell_out_legacy_state(StateHead *state)
{
    if (!(state->in_use & STATE_X87)) {
        memset(state, 0, offsetof(StateHead, mxcsr));
        memset(state->x87_registers, 0, sizeof state->x87_registers);
        state->x87_control = DEFAULT_X87_CONTROL;
    }
    if (!(state->in_use & STATE_SSE))
        memset(state->vectors, 0, sizeof state->vectors);
    state->in_use |= STATE_X87 | STATE_SSE;
}

bool arch_signal_push(Frame *frame, const SignalFrame *signal)
{
    StateHead *state = frame->state;
    uintptr_t state_at = (signal->top - state->software.extended_size) & -64UL;
    uintptr_t frame_at = ((state_at - sizeof(KernelFrame)) & -16UL) - sizeof(uintptr_t);
    KernelFrame built = {.restorer = signal->is_libcs_restorer ? (uintptr_t)arch_handler_return
                                                               : signal->restorer,
                         .info = *signal->info};
    spell_out_legacy_state(state);
    fill_context(&built.context, frame, signal->mask);
    built.context.altstack = signal->altstack;
    built.context.state = (void *)state_at;
    if (frame_at <= signal->floor ||
        arch_copy((void *)state_at, state, state->software.extended_size) ||
        arch_copy((void *)frame_at, &built, sizeof built))
        return false;

    greg_t *regs = frame->regs;
    regs[REG_RDI] = signal->info->si_signo;
    regs[REG_RSI] = (greg_t)(frame_at + offsetof(KernelFrame, info));
    regs[REG_RDX] = (greg_t)(frame_at + offsetof(KernelFrame, context));
    regs[REG_RAX] = 0;
    regs[REG_RSP] = (greg_t)frame_at;
    regs[REG_RIP] = (greg_t)signal->handler;
    regs[REG_EFL] &= ~(FLAG_TRAP | FLAG_DIRECTION | FLAG_RESUME);
    state->in_use &= STATE_PKRU;
    state->mxcsr = DEFAULT_MXCSR;
    return true;
}

/* The handler may have written anything, and XRSTOR faults on reserved bits. */
static bool pop_state(StateHead *state, const StateHead *saved)
{
    struct _fpx_sw_bytes software;
    uint32_t valid_mxcsr = state->mxcsr_mask ? state->mxcsr_mask : 0xffbf;
    if (!saved) {
        state->in_use = 0;
        state->mxcsr = DEFAULT_MXCSR;
        return true;
    }
    if (arch_copy(&software, &saved->software, sizeof software))
        return false;
    struct _fpx_sw_bytes own = state->software;
    bool extended = software.magic1 == FP_XSTATE_MAGIC1 && software.xstate_size >= sizeof *state &&
                    software.xstate_size <= own.xstate_size;
    bool failed = arch_copy(state, saved, extended ? software.xstate_size : LEGACY_STATE_SIZE);
    state->in_use =
        extended ? state->in_use & software.xstate_bv & own.xstate_bv : STATE_X87 | STATE_SSE;
    state->mxcsr &= valid_mxcsr;
    state->mxcsr_mask = valid_mxcsr;
    describe_state(state, own.xstate_bv, own.xstate_size);
    return !failed;
}

bool arch_signal_pop(Frame *frame, uint64_t *mask, stack_t *altstack)
{
    KernelContext context;
    if (arch_copy(&context, (void *)frame_sp(frame), sizeof context) ||
        !pop_state(frame->state, context.state))
        return false;
    memcpy(frame->regs, context.regs, (REG_RIP + 1) * sizeof(greg_t));
    frame->regs[REG_EFL] = (context.regs[REG_EFL] & FLAGS_WRITABLE) | FLAGS_AT_REST;
    *mask = context.mask;
    *altstack = context.altstack;
    return true;
}

bool arch_frame_begin_call(Frame *frame)
{
    greg_t *regs = frame->regs;
    uint8_t code[ARCH_SYSCALL_SIZE];
    /* The kernel takes a probe's call only from its own trampoline. */
    if (regs[REG_EFL] & FLAG_TRAP || is_probe_call(frame_number(frame)) ||
        arch_copy(code, (void *)regs[REG_RIP], sizeof code) || code[0] != 0x0f || code[1] != 0x05)
        return false;
    regs[REG_RCX] = regs[REG_RIP] += ARCH_SYSCALL_SIZE;
    regs[REG_R11] = regs[REG_EFL];
    return true;
}

void arch_signal_return(const Frame *frame, uint64_t mask, stack_t altstack)
{
    KernelContext context;
    fill_context(&context, frame, mask);
    context.altstack = altstack;
    arch_sigreturn_at(&context);
}

/* Processor features, the per-thread Cpu, and new Contexts. */
#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <cpuid.h>
#include <linux/prctl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "arch/frame.h"
#include "arch/patch.h"
#include "arch/x86_64/state.h"

/* What arch_switch pops. */
typedef struct SwitchFrame {
    uint8_t vectors[256];
    uint32_t mxcsr, x87, pkru, padding;
    uintptr_t r15, r14, r13, r12, rbx, rbp, pc;
} SwitchFrame;

#define AT(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #field)
AT(Context, attention, 0);
AT(Context, keeps_all, CONTEXT_KEEPS_ALL);
AT(Context, sp, CONTEXT_SP);
AT(Context, tls, CONTEXT_TLS);
AT(Context, gate_floor, CONTEXT_GATE_FLOOR);
AT(Context, gate_top, CONTEXT_GATE_TOP);
AT(Cpu, context, CPU_CONTEXT);
AT(Cpu, stack, CPU_STACK);
AT(Cpu, gate, CPU_GATE);
AT(Cpu, attend, CPU_ATTEND);
AT(Cpu, x87, CPU_X87);
AT(Cpu, in_program, CPU_IN_PROGRAM);
AT(Frame, regs[REG_RDI], FRAME_RDI);
AT(Frame, regs[REG_EFL], FRAME_FLAGS);
AT(Frame, state, FRAME_STATE);
AT(SwitchFrame, mxcsr, SWITCH_MXCSR);
AT(SwitchFrame, x87, SWITCH_X87);
AT(SwitchFrame, pkru, SWITCH_PKRU);
AT(SwitchFrame, r15, SWITCH_SAVED);
AT(StateHead, in_use, 512);
AT(ucontext_t, uc_mcontext, UCONTEXT_REGISTERS);
_Static_assert(sizeof(Frame) == FRAME_SIZE, "Frame");

/* The linker's bounds for the library's code. Calls made there never trap. */

void arch_context_start(void);
void arch_gate_exit(void);

__attribute__((used)) uint8_t arch_features;
StateFormat arch_state_format;
static bool owns_gs;

static void measure_state(StateFormat *format)
{
    unsigned eax, ebx, ecx, edx;
    __asm__("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    format->enabled = (uint64_t)edx << 32 | eax;
    __cpuid_count(0xd, 0, eax, format->size, ecx, edx);
    format->plain_size = format->size;
    if (format->enabled & STATE_TILES) {
        __cpuid_count(0xd, 17, eax, ebx, ecx, edx);
        format->plain_size = ebx;
    }
}

const char *arch_init(void)
{
    unsigned eax, ebx, ecx, edx;
    uintptr_t gs = 0;
    arch_syscall(SYS_arch_prctl, ARCH_GET_GS, (long)&gs, 0, 0, 0, 0);
    if (gs && !owns_gs)
        return "the program uses the GS register";
    __cpuid(1, eax, ebx, ecx, edx);
    if (!(ecx & bit_OSXSAVE))
        return "the processor lacks XSAVE";
    measure_state(&arch_state_format);
    __cpuid_count(7, 0, eax, ebx, ecx, edx);
    arch_features = (getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE ? FEATURE_FSGSBASE : 0) |
                    (ecx & bit_OSPKE ? FEATURE_PKRU : 0);
    owns_gs = true;
    return NULL;
}

bool arch_needs_whole_state(void)
{
    enum { GET_PERMITTED = 0x1022, TILE_DATA = 1 << 18 };
    uint64_t permitted = 0;
    if (arch_state_format.enabled & STATE_TILES)
        arch_syscall(SYS_arch_prctl, GET_PERMITTED, (long)&permitted, 0, 0, 0, 0);
    return permitted & TILE_DATA;
}

void arch_cpu_install(Cpu *cpu)
{
    cpu->self = cpu;
    if (arch_features & FEATURE_FSGSBASE)
        __asm__ volatile("wrgsbase %0" : : "r"(cpu) : "memory");
    else
        arch_syscall(SYS_arch_prctl, ARCH_SET_GS, (long)cpu, 0, 0, 0, 0);
}

long arch_catch_calls(Cpu *cpu, void (*declined)(Frame *), uint64_t mask)
{
    (void)declined, (void)mask;
    return arch_syscall(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON,
                        (long)own_code_begin, own_code_end - own_code_begin, (long)&cpu->in_program,
                        0);
}

/* No way back to the program sets the mask. */
void arch_note_mask(uint64_t mask)
{
    (void)mask;
}

void arch_release_calls(void)
{
    arch_syscall(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0, 0);
}

void arch_enter_program(void)
{
    /* Only this kernel thread's own calls and handlers depend on it. */
    atomic_store_explicit(&arch_cpu()->in_program, 1, memory_order_relaxed);
}

/* GS finds the Cpu whichever TLS is loaded, so these four have nothing to do. */
void arch_regain_tls(uintptr_t tls)
{
    (void)tls;
}

void arch_share_tls(void)
{
}

uintptr_t arch_handler_enter(void)
{
    return 0;
}

void arch_handler_leave(uintptr_t entered)
{
    (void)entered;
}

uintptr_t arch_tls(void)
{
    uintptr_t tls = 0;
    if (arch_features & FEATURE_FSGSBASE)
        __asm__ volatile("rdfsbase %0" : "=r"(tls));
    else
        arch_syscall(SYS_arch_prctl, ARCH_GET_FS, (long)&tls, 0, 0, 0, 0);
    return tls;
}

/* A new Context inherits the floating-point environment and the key rights, as a thread does. */
static SwitchFrame *push_switch_frame(Context *context, uintptr_t top, void (*pc)(void))
{
    SwitchFrame *frame = (SwitchFrame *)top - 1;
    uint16_t control, status;
    __asm__ volatile("stmxcsr %0; fnstcw %1; fnstsw %2"
                     : "=m"(frame->mxcsr), "=m"(control), "=a"(status));
    frame->x87 = (uint32_t)(uint8_t)status << 16 | control;
    if (arch_features & FEATURE_PKRU)
        __asm__ volatile("rdpkru" : "=a"(frame->pkru) : "c"(0) : "rdx");
    frame->rbp = 0;
    frame->pc = (uintptr_t)pc;
    context->sp = frame;
    return frame;
}

void arch_context_init(Context *context, void *top, void (*entry)(void *), void *arg)
{
    SwitchFrame *frame = push_switch_frame(context, (uintptr_t)top & -16UL, arch_context_start);
    frame->r12 = (uintptr_t)entry;
    frame->r13 = (uintptr_t)arg;
    context->tls = arch_tls();
}

void arch_context_clone(Context *context, const Frame *parent, uintptr_t sp, uintptr_t tls)
{
    Frame *top = arch_gate_stack(context);
    Frame *child = (top ? top : (Frame *)((sp - RED_ZONE) & -16UL)) - 1;
    for (int i = 0; i <= REG_EFL; i++)
        child->regs[i] = parent->regs[i];
    context->keeps_all = false;
    child->state = NULL;
    frame_set_result(child, 0);
    frame_set_sp(child, sp);
    SwitchFrame *frame = push_switch_frame(context, (uintptr_t)child, arch_gate_exit);
    frame->rbx = (uintptr_t)child; /* Where unwinders look for the Frame. */
    const StateHead *state = parent->state;
    if (state) {
        if (state->in_use & STATE_SSE)
            memcpy(frame->vectors, state->vectors, sizeof frame->vectors);
        else
            memset(frame->vectors, 0, sizeof frame->vectors);
        frame->mxcsr = state->mxcsr;
        frame->x87 = state->in_use & STATE_X87
                         ? (uint32_t)(uint8_t)state->x87_status << 16 | state->x87_control
                         : DEFAULT_X87_CONTROL;
    }
    context->tls = tls;
}

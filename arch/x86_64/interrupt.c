/* Decides what a signal interrupted. The labels are in gate.S and access.S. */
#include <linux/audit.h>

#include "arch/frame.h"
#include "arch/x86_64/late.h"
#include "arch/x86_64/stub.h"

extern const char arch_gate_entered[], arch_gate_leaving[], arch_gate_left[], arch_gate_decline[],
    arch_gate_barred[], arch_load_leaving[], arch_load_barred[], arch_access_begin[],
    arch_access_failed[], arch_late_entered[], arch_late_leaving[], arch_late_barred[],
    arch_late_left[], arch_handler_return[], arch_handler_returning[];

extern const Abortable abortable_begin[] __asm__("__start_weft_abortable")
    __attribute__((visibility("hidden")));
extern const Abortable abortable_end[] __asm__("__stop_weft_abortable")
    __attribute__((visibility("hidden")));

enum { TRAP_INVALID_OPCODE = 6 };

long arch_legacy_call(const greg_t *regs);

static bool within(greg_t pc, const void *begin, const void *end)
{
    return (uintptr_t)pc >= (uintptr_t)begin && (uintptr_t)pc < (uintptr_t)end;
}

static bool is_entering(greg_t pc)
{
    return within(pc, arch_gate_entry, arch_gate_entered) ||
           within(pc, arch_gate_decline, arch_gate_barred);
}

static bool abort_call(greg_t *regs)
{
    for (const Abortable *each = abortable_begin; each < abortable_end; each++) {
        const char *end = (const char *)each + *each;
        if (within(regs[REG_RIP], end - ARCH_ABORTABLE_SIZE, end)) {
            regs[REG_RAX] = regs[REG_RCX] == (greg_t)end ? ARCH_INTERRUPTED : ARCH_NOT_STARTED;
            regs[REG_RIP] = (greg_t)end;
            return true;
        }
    }
    return false;
}

bool arch_interrupted(ucontext_t *context, bool is_fault, bool is_filtered)
{
    (void)is_filtered;
    const Cpu *cpu = arch_cpu();
    greg_t *regs = context->uc_mcontext.gregs;
    greg_t pc = regs[REG_RIP];
    if (abort_call(regs))
        return false;
    if (within(pc, arch_gate_leaving, arch_gate_left) || pc == (greg_t)arch_gate_barred) {
        regs[REG_RIP] = (greg_t)arch_gate_barred;
        return false;
    }
    if (within(pc, arch_late_leaving, arch_late_left)) {
        regs[REG_RIP] = (greg_t)arch_late_barred;
        return false;
    }
    if (within(pc, arch_load_leaving, arch_load_barred + 1)) {
        regs[REG_RIP] = (greg_t)arch_load_barred;
        return false;
    }
    if (!atomic_load_explicit(&cpu->in_program, memory_order_relaxed) ||
        ucontext_sp(context) - cpu->signal_stack <= cpu->signal_stack_size)
        return false;
    if (pc == (greg_t)arch_gate_left || pc == (greg_t)arch_late_left)
        regs[REG_RIP] = regs[REG_RCX];
    else if (is_entering(pc))
        regs[REG_RIP] = regs[REG_RCX] - ARCH_SYSCALL_SIZE;
    else if (within(pc, arch_late_entry, arch_late_entered))
        regs[REG_RIP] = regs[REG_R11] - ARCH_SYSCALL_SIZE;
    else if (within(pc, arch_handler_return, arch_handler_returning))
        regs[REG_RIP] = (greg_t)arch_handler_return; /* A child of a fork must test again. */
    /* A stub has no unwind table, and is about to reach the gate, which looks at attention. */
    return is_fault || !stub_is_at(pc);
}

bool arch_fault_recover(ucontext_t *context)
{
    greg_t *pc = &context->uc_mcontext.gregs[REG_RIP];
    if (context->uc_mcontext.gregs[REG_TRAPNO] == TRAP_INVALID_OPCODE && stub_is_at(*pc))
        return true; /* The site is being patched, or just has been. */
    if (!within(*pc, arch_access_begin, arch_access_failed))
        return false;
    *pc = (greg_t)arch_access_failed;
    return true;
}

bool arch_take_trap(ucontext_t *context, const siginfo_t *info)
{
    enum { CODE_DISPATCH = 2 };
    (void)context;
    return info->si_signo == SIGSYS && info->si_code == CODE_DISPATCH;
}

bool arch_frame_missed_gate(const Frame *frame)
{
    (void)frame;
    return false;
}

bool arch_serve_foreign_call(ucontext_t *context, const siginfo_t *info)
{
    greg_t *regs = context->uc_mcontext.gregs;
    if (info->si_arch != AUDIT_ARCH_X86_64) {
        regs[REG_RAX] = arch_legacy_call(regs);
        return true;
    }
    if (!is_probe_call(info->si_syscall))
        return false;
    /* The kernel takes these only from its own trampolines. So the call runs again where it is,
     * with dispatch off for a single step. */
    Cpu *cpu = arch_cpu();
    regs[REG_RIP] -= ARCH_SYSCALL_SIZE;
    regs[REG_EFL] |= FLAG_TRAP;
    cpu->is_stepping = true;
    atomic_store_explicit(&cpu->in_program, 0,
                          memory_order_relaxed); /* Only this thread needs it. */
    return true;
}

bool arch_end_foreign_call(ucontext_t *context, const siginfo_t *info)
{
    Cpu *cpu = arch_cpu();
    if (!cpu->is_stepping)
        return false;
    cpu->is_stepping = false;
    context->uc_mcontext.gregs[REG_EFL] &= ~FLAG_TRAP;
    arch_enter_program();
    return info->si_signo == SIGTRAP;
}

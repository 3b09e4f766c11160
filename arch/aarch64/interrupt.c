/* Decides what a signal interrupted. The labels are in gate.S and access.S. */
#include <errno.h>
#include <sys/syscall.h>

#include "arch/aarch64/state.h"
#include "arch/aarch64/stub.h"
#include "arch/frame.h"

extern const char arch_gate_entered[], arch_gate_probe[], arch_gate_leaving[], arch_gate_left[],
    arch_gate_barred[], arch_gate_decline[], arch_load_leaving[], arch_load_barred[],
    arch_abortable_begin[], arch_abortable_end[], arch_access_begin[], arch_access_failed[];

enum { STUB_UDF = STUB_TRAP + sizeof(Instruction) };

static bool within(uintptr_t pc, const void *begin, const void *end)
{
    return pc >= (uintptr_t)begin && pc < (uintptr_t)end;
}

static bool abort_call(mcontext_t *machine, bool is_filtered)
{
    unsigned long long *regs = machine->regs;
    if (within(machine->pc, arch_abortable_begin, arch_abortable_end)) {
        regs[0] = ARCH_NOT_STARTED;
        machine->pc = (uintptr_t)arch_abortable_end;
    } else if (machine->pc != (uintptr_t)arch_abortable_end) {
        return false;
    }
    const long args[6] = {(long)regs[9], (long)regs[1], (long)regs[2], (long)regs[3]};
    if ((long)regs[0] == -EINTR && call_restarts((long)regs[8], args, !is_filtered))
        regs[0] = ARCH_INTERRUPTED;
    return true;
}

/* A stub has no unwind table. Its way out is finished here; its way in is about to reach the gate,
 * which looks at attention. Returns whether the PC is now the program's. */
static bool leave_stub(mcontext_t *machine, const Stub *stub)
{
    uintptr_t resume = arch_stub_resume(stub), offset = machine->pc - (uintptr_t)stub;
    if (!resume || (offset != STUB_RETURN && offset != STUB_RESUME))
        return false;
    if (offset == STUB_RETURN) {
        const uint64_t *spill = (const uint64_t *)machine->sp;
        machine->regs[16] = spill[0];
        machine->regs[30] = spill[1];
        machine->sp += SPILL_SIZE;
    }
    machine->pc = resume;
    return true;
}

bool arch_interrupted(ucontext_t *context, bool is_fault, bool is_filtered)
{
    mcontext_t *machine = &context->uc_mcontext;
    uintptr_t pc = machine->pc;
    if (abort_call(machine, is_filtered))
        return false;
    if (within(pc, arch_gate_leaving, arch_gate_left) || pc == (uintptr_t)arch_gate_barred) {
        machine->pc = (uintptr_t)arch_gate_barred;
        return false;
    }
    if (within(pc, arch_load_leaving, arch_load_barred + 1)) {
        machine->pc = (uintptr_t)arch_load_barred;
        return false;
    }
    const Cpu *cpu = arch_cpu();
    /* Only this kernel thread stores it. */
    if (!atomic_load_explicit(&cpu->in_program, memory_order_relaxed) ||
        machine->sp - cpu->signal_stack <= cpu->signal_stack_size ||
        within(pc, arch_gate_entry, arch_gate_entered))
        return false;
    if (pc == (uintptr_t)arch_gate_left)
        machine->pc = machine->regs[30];
    const Stub *stub = arch_stub_around(machine->pc);
    return !stub || arch_stub_is_detour(stub) || leave_stub(machine, stub) || is_fault;
}

bool arch_fault_recover(ucontext_t *context)
{
    unsigned long long *pc = &context->uc_mcontext.pc;
    const Stub *stub = arch_stub_around(*pc);
    if (within(*pc, arch_access_begin, arch_access_failed))
        *pc = (uintptr_t)arch_access_failed;
    else if (*pc == (uintptr_t)arch_gate_probe)
        *pc = (uintptr_t)arch_gate_decline;
    else if (stub && *pc == (uintptr_t)stub && arch_stub_resume(stub))
        *pc += STUB_UDF; /* No stack at all; a trapped call needs none. */
    else
        return false;
    return true;
}

/* A fault in this handler would be fatal, and code may be execute-only. The kernel reads the mask
 * before it rejects the operation. */
static bool is_readable(uintptr_t address)
{
    enum { NO_OPERATION = -1 };
    return arch_syscall(SYS_rt_sigprocmask, NO_OPERATION, (long)(address & -8UL), 0, 8, 0, 0) !=
           -EFAULT;
}

bool arch_take_trap(ucontext_t *context, const siginfo_t *info)
{
    unsigned long long *pc = &context->uc_mcontext.pc;
    if (info->si_signo != SIGILL || info->si_code != ILL_ILLOPC || !is_readable(*pc) ||
        *(const Instruction *)*pc != TRAP_INSTRUCTION)
        return false;
    const Stub *stub = arch_stub_around(*pc);
    *pc = stub ? arch_stub_resume(stub) : *pc + ARCH_SYSCALL_SIZE;
    return true;
}

bool arch_serve_foreign_call(ucontext_t *context, const siginfo_t *info)
{
    (void)context, (void)info;
    return false;
}

bool arch_frame_missed_gate(const Frame *frame)
{
    Instruction last;
    return (long)frame->regs[0] == -EINTR && frame->pc % sizeof last == 0 &&
           !arch_load32((const Instruction *)frame->pc - 1, &last) && arch_is_svc(last);
}

bool arch_end_foreign_call(ucontext_t *context, const siginfo_t *info)
{
    (void)context, (void)info;
    return false;
}

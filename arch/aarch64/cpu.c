/* Processor features, the per-thread Cpu, and new Contexts. */
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "arch/aarch64/state.h"
#include "arch/frame.h"

/* What arch_switch pops. */
typedef struct SwitchFrame {
    uint8_t vectors[512];
    uint64_t fpcr, fpsr, tpidr2, dit;
    uintptr_t x19, x20, x21_to_x28[8], x29, x30;
} SwitchFrame;

#define AT(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #field)
AT(Context, attention, 0);
AT(Context, sp, CONTEXT_SP);
AT(Context, tls, CONTEXT_TLS);
AT(Slot, context, SLOT_CONTEXT);
AT(Slot, mark, SLOT_MARK);
AT(Cpu, context, SLOT_CONTEXT);
AT(Cpu, mark, SLOT_MARK);
AT(Cpu, stack, CPU_STACK);
AT(Cpu, gate, CPU_GATE);
AT(Cpu, attend, CPU_ATTEND);
AT(Cpu, declined, CPU_DECLINED);
AT(Cpu, scratch, CPU_SCRATCH);
AT(Cpu, signal_top, CPU_SIGNAL_TOP);
AT(Cpu, next, CPU_NEXT);
AT(Cpu, tid, CPU_TID);
AT(Cpu, in_program, CPU_IN_PROGRAM);
AT(Frame, regs[8], FRAME_NUMBER);
AT(Frame, sp, FRAME_SP);
AT(Frame, pc, FRAME_PC);
AT(Frame, pstate, FRAME_PSTATE);
AT(Frame, link, FRAME_LINK);
AT(Frame, state, FRAME_STATE);
AT(Image, regs, SIGNAL_REGISTERS);
AT(Image, records[offsetof(struct fpsimd_context, vregs)], SIGNAL_VECTORS);
AT(SwitchFrame, fpcr, SWITCH_FPCR);
AT(SwitchFrame, tpidr2, SWITCH_TPIDR2);
AT(SwitchFrame, dit, SWITCH_DIT);
AT(SwitchFrame, x19, SWITCH_SAVED);
_Static_assert(sizeof(SwitchFrame) == SWITCH_SIZE && sizeof(Frame) == FRAME_SIZE, "frames");
_Static_assert(sizeof(Slot) == SLOT_SIZE, "Slot");

/* Newer than some systems' headers. */
enum { GET_TAGGED_ADDRESSES = 56, GET_SHADOW_STACK = 74, IS_ENABLED = 1 };
static const unsigned long HAS_SME = 1UL << 23, HAS_SHADOW_STACK = 1UL << 32, HAS_KEYS = 1UL << 63;

void arch_context_start(void);
void arch_gate_exit(void);
void arch_gate_attend(void);

__attribute__((used)) bool arch_has_sme;
/* Every M's Cpu, for when a Slot cannot be believed. Each is complete before it joins. */
__attribute__((used)) Cpu *_Atomic arch_cpus;
static Cpu *unmanaged;

static bool is_enabled(long option, long *status)
{
    long result = arch_syscall(SYS_prctl, option, (long)status, 0, 0, 0, 0);
    return result >= 0 && (status ? *status : result) & IS_ENABLED;
}

const char *arch_init(void)
{
    /* A G would find the shadow stack or the key rights of whichever G ran there last. */
    if (getauxval(AT_HWCAP) & HAS_SHADOW_STACK && is_enabled(GET_SHADOW_STACK, &(long){0}))
        return "the program uses a guarded control stack";
    if (getauxval(AT_HWCAP2) & HAS_KEYS)
        return "the processor has permission overlays";
    /* One futex could then go by several addresses. */
    if (is_enabled(GET_TAGGED_ADDRESSES, NULL))
        return "the program uses tagged addresses";
    arch_has_sme = getauxval(AT_HWCAP2) & HAS_SME;
    pstate_init();
    arch_cpus = NULL;
    arch_page_size(); /* These two ask libc the first time, which weft may not do later. */
    arch_state_size();
    return NULL;
}

size_t arch_page_size(void)
{
    static size_t size;
    return size ? size : (size = getauxval(AT_PAGESZ));
}

bool arch_needs_whole_state(void)
{
    return false;
}

static Slot *slot_at(uintptr_t thread_pointer)
{
    return (Slot *)(thread_pointer + arch_slot_offset());
}

static bool is_in_weft(void)
{
    return arch_cpu() == (Cpu *)slot_at(arch_thread_pointer());
}

static void point_at(Cpu *cpu)
{
    set_thread_pointer((uintptr_t)cpu - arch_slot_offset());
}

uintptr_t arch_tls(void)
{
    return is_in_weft() ? arch_context()->tls : arch_thread_pointer();
}

void restore_thread_pointer(void)
{
    set_thread_pointer(arch_tls());
}

void arch_regain_tls(uintptr_t tls)
{
    set_thread_pointer(tls);
}

static int own_id(void)
{
    return (int)arch_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0);
}

static Cpu *find_cpu(int tid)
{
    Cpu *cpu = arch_cpus;
    while (cpu && cpu->tid != tid)
        cpu = cpu->next;
    return cpu;
}

bool arch_has_cpu(void)
{
    return find_cpu(own_id());
}

static void enlist(Cpu *cpu)
{
    int tid = own_id();
    Cpu *former = find_cpu(tid);
    /* Its thread is gone, but the Cpu may be getting a new one just now. */
    if (former)
        atomic_compare_exchange_strong(&former->tid, &(int){tid}, 0);
    cpu->tid = tid;
    if (cpu->is_listed)
        return;
    cpu->is_listed = true;
    for (cpu->next = arch_cpus; !atomic_compare_exchange_weak(&arch_cpus, &cpu->next, cpu);) {
    }
}

/* A kernel thread of glibc's keeps its TLS, and so the use of libc, until it first switches. */
void arch_cpu_install(Cpu *cpu)
{
    const Context *context = cpu->context;
    cpu->self = cpu;
    cpu->mark = MARK;
    if (context && context->attention & ATTENTION_UNMANAGED) {
        unmanaged = cpu;
        restore_thread_pointer();
        if (slot_at(arch_thread_pointer())->mark != MARK)
            return;
    } else {
        enlist(cpu);
    }
    if (is_in_weft())
        point_at(cpu);
    else
        *(volatile Slot *)slot_at(arch_thread_pointer()) = (Slot){cpu, NULL, MARK};
}

long arch_catch_calls(Cpu *cpu, void (*declined)(Frame *), uint64_t mask)
{
    cpu->declined = declined;
    cpu->mask = mask;
    cpu->signal_top = cpu->signal_stack + cpu->signal_stack_size;
    return 0;
}

void arch_note_mask(uint64_t mask)
{
    arch_cpu()->mask = mask;
}

void arch_release_calls(void)
{
}

void arch_share_tls(void)
{
    Slot *slot = slot_at(arch_tls());
    if (slot->mark == MARK)
        slot->mark = 0;
}

uintptr_t arch_handler_enter(void)
{
    uintptr_t found = arch_thread_pointer();
    if (is_in_weft())
        return found;
    Cpu *cpu = slot_at(found)->mark == MARK ? arch_cpu() : find_cpu(own_id());
    if (cpu && cpu != unmanaged)
        cpu->context->tls = found;
    point_at(cpu ? cpu : unmanaged);
    return found;
}

void arch_handler_leave(uintptr_t found)
{
    set_thread_pointer(found);
}

/* A new Context inherits the floating-point environment and DIT, as a thread does. */
static SwitchFrame *push_switch_frame(Context *context, uintptr_t top, void (*pc)(void))
{
    SwitchFrame *frame = (SwitchFrame *)top - 1;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(frame->fpcr), "=r"(frame->fpsr));
    frame->dit = pstate_dit();
    frame->tpidr2 = frame->x29 = 0;
    frame->x30 = (uintptr_t)pc;
    context->sp = frame;
    return frame;
}

void arch_context_init(Context *context, void *top, void (*entry)(void *), void *arg)
{
    SwitchFrame *frame = push_switch_frame(context, (uintptr_t)top & -16UL, arch_context_start);
    frame->x19 = (uintptr_t)entry;
    frame->x20 = (uintptr_t)arg;
    context->tls = arch_tls();
}

/* The child returns through its parent's stub if it can, and else by way of a borrowed stack. */
void arch_context_clone(Context *context, const Frame *parent, uintptr_t sp, uintptr_t tls)
{
    uint64_t *spill = (uint64_t *)((sp - SPILL_SIZE) & -16UL);
    Frame *child = (Frame *)spill - 1;
    *child = *parent;
    child->state = NULL;
    frame_set_result(child, 0);
    frame_set_sp(child, sp);
    spill[0] = parent->regs[16];
    spill[1] = parent->regs[30];
    SwitchFrame *frame =
        push_switch_frame(context, (uintptr_t)child,
                          parent->link && sp % 16 == 0 ? arch_gate_exit : arch_gate_attend);
    const struct fpsimd_context *vectors = parent->state ? state_vectors(parent->state) : NULL;
    if (vectors) {
        memcpy(frame->vectors, vectors->vregs, sizeof frame->vectors);
        frame->fpcr = vectors->fpcr;
        frame->fpsr = vectors->fpsr;
    }
    if (tls == arch_tls())
        arch_share_tls();
    context->tls = tls;
}

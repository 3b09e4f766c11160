/* The aarch64 types and inline parts of arch/arch.h. Include that, not this.
 *
 * No register is free to point at the Cpu, so the thread pointer does two jobs. In the program it
 * is the program's, and a Slot in that TLS names the Cpu. In weft it is set so that the Cpu itself
 * lies where the Slot would, and Context.tls keeps the program's. */
#pragma once

#include <sys/ucontext.h>

#include "arch/aarch64/calls.h"
#include "arch/aarch64/layout.h"

enum { ARCH_PAGE = 4096, ARCH_CACHE_LINE = 64, ARCH_RED_ZONE = 0, ARCH_SYSCALL_SIZE = 4 };
enum { ARCH_JUMP_SIZE = 20, ARCH_ALTSTACK_MIN = 5120 };

/* Without SA_RESTART; see restart.c. */
enum { ARCH_HANDLER_FLAGS = 0 };

/* The program's registers. In a light Frame `state` is NULL and the vector registers are live. */
typedef struct Frame {
    uint64_t regs[31], sp, pc, pstate, fault_address;
    uintptr_t link; /* Where in its stub the call returns, or 0. */
    void *state;
    uintptr_t padding;
} Frame;

/* One kernel thread. */
typedef struct Cpu {
    struct Cpu *self;
    Context *_Atomic context;
    uintptr_t mark;
    void *stack;
    void (*gate)(Frame *);
    void (*attend)(Frame *);
    void (*declined)(Frame *);
    uintptr_t scratch, signal_top;
    struct Cpu *next;
    _Atomic int tid;
    _Atomic uint8_t in_program;
    bool is_listed;
    uint64_t mask; /* The signals that it blocks while the program runs. */
    uintptr_t signal_stack, signal_stack_size;
} Cpu;

typedef struct Slot {
    Cpu *cpu;
    Context *context; /* NULL unless a G has run with this TLS. */
    uintptr_t mark;   /* Not MARK if the TLS is shared, or is none of glibc's. */
} Slot;

static inline uintptr_t arch_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
    return pointer;
}

static inline uintptr_t arch_slot_offset(void)
{
    uintptr_t offset;
    __asm__("adrp %0, :gottprel:arch_slot; ldr %0, [%0, #:gottprel_lo12:arch_slot]" : "=r"(offset));
    return offset;
}

/* Volatile, since a switch may resume the caller on another kernel thread. */
static inline Cpu *arch_cpu(void)
{
    return ((volatile Slot *)(arch_thread_pointer() + arch_slot_offset()))->cpu;
}

/* A G's Slot follows it, so the answer is right even where the caller can be preempted. */
static inline Context *arch_context(void)
{
    Context *context = ((volatile Slot *)(arch_thread_pointer() + arch_slot_offset()))->context;
    /* Only the Cpu's own kernel thread stores this. */
    return __builtin_expect(!!context, 1)
               ? context
               : atomic_load_explicit(&arch_cpu()->context, memory_order_relaxed);
}

bool arch_has_cpu(void);

/* Whether the caller is a child that only shares a G's TLS, so that arch_context() is not its own.
 */
static inline bool arch_is_stranger(void)
{
    const Slot *slot = (const Slot *)(arch_thread_pointer() + arch_slot_offset());
    return __builtin_expect(slot->mark != MARK, 0) && !arch_has_cpu();
}

size_t arch_page_size(void);

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

long arch_syscall_unless(long number, const long args[6], const _Atomic uint32_t *flag,
                         uint32_t bits);

/* `yield` does nothing on most cores, and this makes them wait a little. */
static inline void arch_relax(void)
{
    __asm__ volatile("isb");
}

/* Starts the page walks that resuming will need. Many can be under way at once. */
static inline void arch_context_prefetch_pages(const Context *context)
{
    __builtin_prefetch(context->sp);
    __builtin_prefetch((char *)context->tls);
}

/* What resuming will touch first: the saved state, the frames above it, and the Slot. */
static inline void arch_context_prefetch(const Context *context)
{
    enum { STACK_LINES = 20 };
    __asm__ volatile(""); /* Or GCC finds that the function has no effect, and drops its calls. */
#pragma GCC unroll 20
    for (int i = 0; i < STACK_LINES; i++)
        __builtin_prefetch((char *)context->sp + i * ARCH_CACHE_LINE);
    __builtin_prefetch((char *)context->tls + arch_slot_offset(), 1);
}

static inline long frame_number(const Frame *frame)
{
    return (int)frame->regs[8];
}

static inline void frame_arguments(const Frame *frame, long args[6])
{
#pragma GCC unroll 6
    for (int i = 0; i < 6; i++)
        args[i] = (long)frame->regs[i];
}

static inline void frame_set_result(Frame *frame, long result)
{
    frame->regs[0] = result;
}

/* The last statement of Cpu.gate, which here simply returns. */
static inline void arch_gate_return(Frame *frame)
{
    (void)frame;
}

/* Points a Frame whose call has no result yet back at its site. */
static inline void frame_rewind(Frame *frame)
{
    frame->pc -= ARCH_SYSCALL_SIZE;
}

static inline uintptr_t frame_pc(const Frame *frame)
{
    return frame->pc;
}

static inline uintptr_t frame_sp(const Frame *frame)
{
    return frame->sp;
}

static inline void frame_set_sp(Frame *frame, uintptr_t sp)
{
    frame->sp = sp;
}

static inline uintptr_t ucontext_sp(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

/* Where a program's addresses end on the kernels that allow the most. */
#define ARCH_USER_END (1UL << 52)

/* The signature under which glibc registers rseq, and the vDSO's name for clock_gettime. */
#define ARCH_RSEQ_SIGNATURE 0xd428bc00
#define ARCH_VDSO_CLOCK "__kernel_clock_gettime"

/* Architectures order the arguments of clone differently. */
enum { ARCH_CLONE_TLS = 3, ARCH_CLONE_CHILD_TID = 4 };

/* The gate runs on the caller's stack, wherever that is. */
enum { ARCH_HAS_GATE_STACK = false };

static inline void *arch_gate_stack(const Context *context)
{
    (void)context;
    return NULL;
}

static inline void arch_set_gate_stack(Context *context, void *top)
{
    (void)context, (void)top;
}

static inline void arch_lend_stack(Context *context, uintptr_t bottom, uintptr_t top)
{
    (void)context, (void)bottom, (void)top;
}

static inline void arch_withdraw_stack(Context *context, uintptr_t start, uintptr_t end)
{
    (void)context, (void)start, (void)end;
}

static inline bool arch_gate_has_stack(const Context *context, uintptr_t sp)
{
    (void)context, (void)sp;
    return true;
}

/* The x86-64 types and inline parts of arch/arch.h. Include that, not this. */
#pragma once

#include <sys/ucontext.h>

#include "arch/x86_64/layout.h"

enum { ARCH_PAGE = 4096, ARCH_CACHE_LINE = 64, ARCH_RED_ZONE = RED_ZONE, ARCH_SYSCALL_SIZE = 2 };
enum { ARCH_JUMP_SIZE = 5, ARCH_ALTSTACK_MIN = 2048, ARCH_HANDLER_FLAGS = SA_RESTART };

/* The call that libc's poll makes, and so the one that a program's filter allows. */
#define ARCH_SYS_POLL SYS_poll
#define ARCH_POLL_AT_ONCE 0

/* The program's registers. In a light Frame `state` is NULL and the vector registers are live. */
typedef struct Frame {
    greg_t regs[NGREG];
    void *state;
} Frame;

/* One kernel thread. GS points here, so it stays right whichever TLS is loaded. */
typedef struct Cpu {
    struct Cpu *self;
    Context *_Atomic context;
    void *stack;
    void (*gate)(Frame *);
    void (*attend)(Frame *);
    uint32_t x87; /* The control and status words now in the processor. */
    /* Also the selector of Syscall User Dispatch: calls trap only while this is 1. */
    _Atomic uint8_t in_program;
    bool is_stepping; /* Over a call that must be made where it is. */
    uintptr_t signal_stack, signal_stack_size;
} Cpu;

/* Volatile, since a switch may resume the caller on another kernel thread. */
static inline Cpu *arch_cpu(void)
{
    Cpu *cpu;
    __asm__ volatile("mov %%gs:0, %0" : "=r"(cpu));
    return cpu;
}

/* One instruction, so the answer is right even where the caller can be preempted. */
static inline Context *arch_context(void)
{
    Context *context;
    __asm__ volatile("mov %%gs:%c1, %0" : "=r"(context) : "i"(CPU_CONTEXT));
    return context;
}

/* A child that shares a G's TLS still has a GS of its own. */
static inline bool arch_is_stranger(void)
{
    return false;
}

static inline size_t arch_page_size(void)
{
    return ARCH_PAGE;
}

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* The offset to the end of each copy of the sequence below, which has this size. */
typedef int32_t Abortable;
enum { ARCH_ABORTABLE_SIZE = 7 };

/* Inline, because the kernel's defences leave each return that follows a call mispredicted.
 * `syscall` sets %rcx, which tells a call that the kernel rewound from one not yet begun. */
static inline long arch_syscall_unless(long number, const long args[6],
                                       const _Atomic uint32_t *flag, uint32_t bits)
{
    register long r10 __asm__("r10") = args[3];
    register long r8 __asm__("r8") = args[4];
    register long r9 __asm__("r9") = args[5];
    register uint32_t r11 __asm__("r11") = bits;
    __asm__ volatile("   test %%r11d, (%%rcx)\n"
                     "   jnz 2f\n"
                     "   syscall\n"
                     "1: jmp 3f\n"
                     "2: mov %[not_started], %%rax\n"
                     "3: .pushsection weft_abortable, \"a\"\n"
                     "   .balign 4\n"
                     "   .long 1b - .\n"
                     "   .popsection"
                     : "+a"(number), "+c"(flag), "+r"(r11)
                     : "D"(args[0]), "S"(args[1]), "d"(args[2]), "r"(r10), "r"(r8),
                       "r"(r9), [not_started] "i"(ARCH_NOT_STARTED)
                     : "memory");
    return number;
}

static inline void arch_relax(void)
{
    __asm__ volatile("pause");
}

/* About where glibc keeps the cancellation state. Only a hint. */
enum { ARCH_THREAD_STATE = 0x300 };

/* Starts the page walks that resuming will need. Many can be under way at once. */
static inline void arch_context_prefetch_pages(const Context *context)
{
    __builtin_prefetch(context->sp);
    __builtin_prefetch((char *)context->tls + ARCH_THREAD_STATE);
}

/* What resuming will touch first: the saved state, the frames above it, and glibc's thread. */
static inline void arch_context_prefetch(const Context *context)
{
    enum { STACK_LINES = 14 };
    __asm__ volatile(""); /* Or GCC finds that the function has no effect, and drops its calls. */
#pragma GCC unroll 16
    for (int i = 0; i < STACK_LINES; i++)
        __builtin_prefetch((char *)context->sp + i * ARCH_CACHE_LINE);
    __builtin_prefetch((char *)context->tls);
    __builtin_prefetch((char *)context->tls + ARCH_THREAD_STATE);
}

static inline long frame_number(const Frame *frame)
{
    return (int)frame->regs[REG_RAX];
}

static inline bool is_probe_call(long number)
{
    enum { CALL_URETPROBE = 335, CALL_UPROBE = 336 };
    return number == CALL_URETPROBE || number == CALL_UPROBE;
}

static inline void frame_arguments(const Frame *frame, long args[6])
{
    args[0] = frame->regs[REG_RDI];
    args[1] = frame->regs[REG_RSI];
    args[2] = frame->regs[REG_RDX];
    args[3] = frame->regs[REG_R10];
    args[4] = frame->regs[REG_R8];
    args[5] = frame->regs[REG_R9];
}

static inline void frame_set_result(Frame *frame, long result)
{
    frame->regs[REG_RAX] = result;
}

/* The last statement of Cpu.gate. The gate needs no other register kept. */
static inline __attribute__((always_inline)) void arch_gate_return(Frame *frame)
{
    __asm__ volatile("jmp *%0" : : "r"(__builtin_return_address(0)), "b"(frame) : "memory");
}

/* Points a Frame whose call has no result yet back at its `syscall`. */
static inline void frame_rewind(Frame *frame)
{
    frame->regs[REG_RIP] -= ARCH_SYSCALL_SIZE;
}

static inline uintptr_t frame_pc(const Frame *frame)
{
    return frame->regs[REG_RIP];
}

static inline uintptr_t frame_sp(const Frame *frame)
{
    return frame->regs[REG_RSP];
}

static inline void frame_set_sp(Frame *frame, uintptr_t sp)
{
    frame->regs[REG_RSP] = (greg_t)sp;
}

static inline uintptr_t ucontext_sp(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RSP];
}

/* Where a program's addresses end, unless it asks for five levels of page tables. */
#define ARCH_USER_END (1UL << 47)

/* The signature under which glibc registers rseq, and the vDSO's name for clock_gettime. */
#define ARCH_RSEQ_SIGNATURE 0x53053053
#define ARCH_VDSO_CLOCK "__vdso_clock_gettime"

/* Architectures order the arguments of clone differently. */
enum { ARCH_CLONE_CHILD_TID = 3, ARCH_CLONE_TLS = 4 };

/* The gate runs on a stack of the Context's own, if it has one. If not, it serves calls from the
 * stack that the Context has lent it, in place. Any other call traps. */
enum { ARCH_HAS_GATE_STACK = true };

static inline void *arch_gate_stack(const Context *context)
{
    return context->gate_top & GATE_OWN ? (void *)(context->gate_top - GATE_OWN + FRAME_SIZE)
                                        : NULL;
}

static inline void arch_set_gate_stack(Context *context, void *top)
{
    context->gate_top = (uintptr_t)top - FRAME_SIZE + GATE_OWN;
}

static inline void arch_lend_stack(Context *context, uintptr_t bottom, uintptr_t top)
{
    context->gate_floor = bottom + GATE_DEPTH;
    context->gate_top = top & ~(uintptr_t)GATE_OWN;
}

/* If that range is in the lent stack, only what lies above it stays lent. */
static inline void arch_withdraw_stack(Context *context, uintptr_t start, uintptr_t end)
{
    if (start < context->gate_top && end + GATE_DEPTH > context->gate_floor)
        context->gate_floor = end + GATE_DEPTH;
}

static inline bool arch_gate_has_stack(const Context *context, uintptr_t sp)
{
    return context->gate_top & GATE_OWN || (sp >= context->gate_floor && sp <= context->gate_top);
}

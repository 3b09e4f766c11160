/* Entering and leaving the program, and the kernel's signal frames. For the shim only. */
#pragma once

#include <ucontext.h>

#include "arch/arch.h"

/* Where patched sites jump. It calls Cpu.gate with a light Frame on the program's stack, and
 * Cpu.attend, which must not return, if the way back is barred. */
void arch_gate_entry(void);

/* Has the calls that this kernel thread makes in the program, where it blocks `mask`, reach weft.
 * One that the gate declines traps, or else comes to `declined`, which must not return, with a
 * light Frame on the signal stack. Returns 0 or minus an error. */
long arch_catch_calls(Cpu *cpu, void (*declined)(Frame *), uint64_t mask);
void arch_release_calls(void);

/* Call when this kernel thread has changed what it blocks in the program. */
void arch_note_mask(uint64_t mask);

/* For the first G, which leaves weft by returning from a function. */
void arch_enter_program(void);

/* The sa_restorer of weft's own handlers. */
void arch_signal_restorer(void);

/* The room, aligned to 64 bytes, that a whole Frame needs for its extended state. */
size_t arch_state_size(void);

/* How much of that room a copy of this Frame needs. */
size_t arch_frame_state_size(const Frame *frame);

/* Make `whole` from a light Frame and the live registers, or from a handler's context. */
void arch_frame_widen(Frame *whole, void *state, const Frame *light);
void arch_frame_capture(Frame *whole, void *state, const ucontext_t *context);

/* Calls `entry` on the stack below `frame`. Unwinders go on from there into the program. */
noreturn void arch_frame_call(Frame *frame, void (*entry)(Frame *, long), long arg);

/* Resumes the program from a whole Frame. Returns only if attention is urgent. */
void arch_frame_resume(const Frame *frame);

/* Makes a clone, clone3 or vfork whose child shares memory but is no G. The child calls `entry`,
 * which must not return, with `top`, on the stack that ends there. */
long arch_clone_unmanaged(long number, const long args[6], void *top, void (*entry)(void *));

/* Call before making a child that runs at the same time as this G, with the same TLS. */
void arch_share_tls(void);

/* First thing in a forked child, which finds its Cpu and Context zero. `tls` is from arch_tls(). */
void arch_regain_tls(uintptr_t tls);

/* A handler may use arch_cpu() only between these two, and the program's TLS only outside them. */
uintptr_t arch_handler_enter(void);
void arch_handler_leave(uintptr_t entered);

/* In a handler: says whether the signal is a trapped call, and leaves `context` just past that. */
bool arch_take_trap(ucontext_t *context, const siginfo_t *info);

/* On a borrowed stack: whether the signal that began it ended a call which never came to the gate.
 */
bool arch_frame_missed_gate(const Frame *frame);

/* In a handler: says whether the program was running, and moves `context` out of any sequence
 * that must not be left half done. If `is_filtered`, it makes no system call. */
bool arch_interrupted(ucontext_t *context, bool is_fault, bool is_filtered);

/* In the handler of a trapped call: if it is of another ABI, such as int 0x80, or a probe's, has it
 * made as it is. */
bool arch_serve_foreign_call(ucontext_t *context, const siginfo_t *info);

/* In a fault handler: true if this is no fault, but the end of such a call. */
bool arch_end_foreign_call(ucontext_t *context, const siginfo_t *info);

/* In a fault handler: true if weft expected the fault, and `context` now reports it. */
bool arch_fault_recover(ucontext_t *context);

typedef struct SignalFrame {
    const siginfo_t *info;
    uint64_t mask;
    stack_t altstack;
    uintptr_t handler;
    uintptr_t restorer;     /* 0 if the program gave none. */
    bool is_libcs_restorer; /* It is then known to do nothing but rt_sigreturn. */
    uintptr_t top, floor;   /* The frame must fit between these. */
} SignalFrame;

/* Do to a whole Frame what the kernel does to enter a handler, and at rt_sigreturn. They return
 * false if the stack is bad. */
bool arch_signal_push(Frame *frame, const SignalFrame *signal);
bool arch_signal_pop(Frame *frame, uint64_t *mask, stack_t *altstack);

/* If a whole Frame is about to make a call that would trap, moves it past the instruction, as the
 * trap would, and returns true. */
bool arch_frame_begin_call(Frame *frame);

/* Has the kernel load a Frame, a mask and a signal stack in one step, so that a signal which the
 * mask lets through finds the program's registers. */
noreturn void arch_signal_return(const Frame *frame, uint64_t mask, stack_t altstack);

/* True once the process may use registers that only a whole Frame preserves. */
bool arch_needs_whole_state(void);

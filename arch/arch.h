/* What the runtime and the shim need from a processor. Each function says where it may run.
 *
 * A kernel thread is either in the program or in weft. It enters weft through a patched call
 * (a light Frame) or a signal (a whole Frame), and never leaves while its Context asks for
 * attention: the last instructions of each exit are rolled back if a signal lands in them. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdnoreturn.h>

#include "arch/attention.h"

/* A line of execution that can be switched away from. */
typedef struct Context {
    _Atomic uint32_t attention;
    _Atomic uint16_t last_call; /* Its latest system call, for traces. */
    bool keeps_all; /* Its call came by a road on which a switch keeps every register. */
    void *sp;
    uintptr_t tls;
    uintptr_t gate_floor, gate_top; /* See arch_gate_stack. */
} Context;

/* arch_syscall_unless(number, args, flag, bits) makes a system call unless `*flag & bits`.
 * arch_interrupted() closes the gap between the test and the call, so it returns one of these
 * rather than miss a signal. */
enum { ARCH_INTERRUPTED = -512, ARCH_NOT_STARTED = -513 };

/* Among these, ARCH_PAGE is the smallest page, and arch_page_size() the one in use. */
#if defined(__x86_64__)
#include "arch/x86_64/machine.h"
#elif defined(__aarch64__)
#include "arch/aarch64/machine.h"
#endif

/* Call once, first. Returns NULL, or the reason why this processor or process will not do. */
const char *arch_init(void);

/* Makes `cpu` what arch_cpu() returns on this kernel thread. */
void arch_cpu_install(Cpu *cpu);

/* Saves the current Context, calls `choose` on the Cpu's own stack, and resumes what it returns. */
void arch_switch(Context *(*choose)(void *), void *arg);

/* Prepares `context` to call `entry`, which must not return, on the stack that ends at `top`. */
void arch_context_init(Context *context, void *top, void (*entry)(void *), void *arg);

/* Prepares `context` to return 0 from the call in `parent`, on another stack and TLS. */
void arch_context_clone(Context *context, const Frame *parent, uintptr_t sp, uintptr_t tls);

/* The program's thread pointer. */
uintptr_t arch_tls(void);

/* Starts a kernel thread in `entry`. The kernel sets `*tid`, and clears it at the thread's end. */
long arch_clone_thread(unsigned long flags, void *top, _Atomic int *tid, void (*entry)(void *),
                       void *arg);

/* Access to the program's memory: 0, or -EFAULT once arch_fault_recover() has seen the fault. */
long arch_copy(void *to, const void *from, size_t size);
long arch_load32(const uint32_t *address, uint32_t *value);
/* Leaves the value that it found in `*expected`. */
long arch_cas32(uint32_t *address, uint32_t *expected, uint32_t desired);

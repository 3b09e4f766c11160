/* Sequences that a signal handler recognises by their addresses and cuts short. */
#include "arch/aarch64/asm.inc"

/* x9 keeps the first argument for restart.c. The load is sequentially consistent. */
BEGIN arch_syscall_unless
    mov x10, x2
    mov w11, w3
    LOAD_SYSCALL
    mov x9, x0
LABEL arch_abortable_begin
    ldar w12, [x10]
    tst w12, w11
    b.ne 1f
    svc #0
LABEL arch_abortable_end
    ret
1:  mov x0, #-513 /* ARCH_NOT_STARTED */
    ret
END arch_syscall_unless

/* These use no stack, so a fault in any of them can go on at arch_access_failed. */
    .p2align 4
LABEL arch_access_begin
BEGIN arch_copy
    COPY_BYTES x0, x1, x2
    mov x0, #0
    ret
END arch_copy

/* Sequentially consistent, so a waiter's earlier atomic stores are seen before it reads. */
BEGIN arch_load32
    ldar w2, [x0]
    str w2, [x1]
    mov x0, #0
    ret
END arch_load32

/* The barrier makes it order plain accesses too, as the kernel's futex operations do. */
BEGIN arch_cas32
    ldr w3, [x1]
1:  ldaxr w4, [x0]
    cmp w4, w3
    b.ne 2f
    stlxr w5, w2, [x0]
    cbnz w5, 1b
2:  dmb ish
    str w4, [x1]
    mov x0, #0
    ret
END arch_cas32

BEGIN arch_access_failed
    mov x0, #-14 /* -EFAULT */
    ret
END arch_access_failed

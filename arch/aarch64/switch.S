/* The context switch, and the start of kernel threads. */
#include "arch/aarch64/asm.inc"

.macro MOVE_VECTORS op
    add x9, sp, #256
    \op {v0.2d-v3.2d}, [sp]
    \op {v16.2d-v19.2d}, [x9], #64
    \op {v20.2d-v23.2d}, [x9], #64
    \op {v24.2d-v27.2d}, [x9], #64
    \op {v28.2d-v31.2d}, [x9]
    add x9, sp, #64
    \op {v4.2d-v7.2d}, [x9], #64
    \op {v8.2d-v11.2d}, [x9], #64
    \op {v12.2d-v15.2d}, [x9]
.endm

.macro MOVE_CALLEE_SAVED op
    add x9, sp, #SWITCH_SAVED
    \op x19, x20, [x9]
    \op x21, x22, [x9, #16]
    \op x23, x24, [x9, #32]
    \op x25, x26, [x9, #48]
    \op x27, x28, [x9, #64]
    \op x29, x30, [x9, #80]
.endm

/* The kernel keeps the low 128 bits of every vector register across a call, so this does. The
 * program's thread pointer is set only on the way out of weft. */
BEGIN arch_switch
    sub sp, sp, #SWITCH_SIZE
    .cfi_def_cfa_offset SWITCH_SIZE
    MOVE_CALLEE_SAVED stp
    .irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
    .cfi_offset x\n, 8 * (\n - 31)
    .endr
    MOVE_VECTORS st1
    mrs x19, fpcr
    mrs x10, fpsr
    str x19, [sp, #SWITCH_FPCR]
    str x10, [sp, #SWITCH_FPCR + 8]
    UNLESS arch_has_dit, 9, 1f
    mrs x9, DIT
    str x9, [sp, #SWITCH_DIT]
1:  UNLESS arch_has_sme, 9, 1f
    mrs x9, TPIDR2_EL0
    str x9, [sp, #SWITCH_TPIDR2]
1:  FIND_SLOT x9, x10
    ldr x11, [x9]
    cmp x11, x9
    b.eq 2f
    POINT_AT x11, x10 /* The first switch of all still has the program's TLS. */
2:  ldr x9, [x11, #SLOT_CONTEXT]
    mov x10, sp
    str x10, [x9, #CONTEXT_SP]
    ldr x10, [x11, #CPU_STACK]
    .cfi_remember_state
    mov sp, x10
    .cfi_undefined x30
    mov x29, #0
    mov x9, x0
    mov x0, x1
    blr x9
    ldr x9, [x0, #CONTEXT_SP]
    mov sp, x9
    .cfi_restore_state
    ldr x9, [sp, #SWITCH_FPCR]
    ldr x10, [sp, #SWITCH_FPCR + 8]
    cmp x9, x19
    b.eq 3f
    msr fpcr, x9
3:  msr fpsr, x10
    UNLESS arch_has_dit, 9, 4f
    ldr x9, [sp, #SWITCH_DIT]
    mrs x10, DIT
    cmp x9, x10
    b.eq 4f
    msr DIT, x9
4:  UNLESS arch_has_sme, 9, 4f
    ldr x9, [sp, #SWITCH_TPIDR2]
    msr TPIDR2_EL0, x9
4:  MOVE_VECTORS ld1
    MOVE_CALLEE_SAVED ldp
    add sp, sp, #SWITCH_SIZE
    .cfi_def_cfa_offset 0
    .irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
    .cfi_restore x\n
    .endr
    ret
END arch_switch

/* Where arch_switch returns in a Context made by arch_context_init. */
BEGIN arch_context_start
    .cfi_undefined x30
    mov x0, x20
    blr x19
    udf #0
END arch_context_start

/* The child must not take its creator's Slot for its own, so it starts with one that is in weft. */
BEGIN arch_clone_thread
    mov x9, x3
    mov x10, x4
    mov x4, x2
    mov x8, #__NR_clone
    svc #0
    cbz x0, 1f
    ret
1:  .cfi_undefined x30
    adrp x11, .Lunborn
    add x11, x11, #:lo12:.Lunborn
    POINT_AT x11, x12
    mov x29, #0
    mov x0, x10
    blr x9
    udf #0
END arch_clone_thread

    .section .data.rel.ro, "aw"
    .p2align 3
.Lunborn:
    .quad .Lunborn, 0, 0

/* glibc copies this into the TLS of every thread that it makes. */
    .section .tdata, "awT", %progbits
    .p2align 3
    .type arch_slot, %tls_object
LABEL arch_slot
    .quad 0, 0, MARK
    .size arch_slot, SLOT_SIZE

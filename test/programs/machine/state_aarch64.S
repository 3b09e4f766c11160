#include "state_aarch64.h"

    .arch armv8-a+sve

#define TO_15 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define TO_30 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30

/* The frame holds `after`, a scratch word, the caller's FPCR, and then what the caller keeps. */
#define FRAME 256

.macro move_kept op
    .irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
    \op x\n, [sp, #8 * \n]
    .endr
    .irp n, 8, 9, 10, 11, 12, 13, 14, 15
    \op d\n, [sp, #8 * \n]
    .endr
.endm

/* The State is at x0. */
.macro move_vectors op
    mov x1, #STATE_VECTORS
    add x1, x0, x1
    ldr x2, [x0, #STATE_IS_SCALABLE]
    cbnz x2, 1f
    .irp n, TO_15, TO_30, 31
    \op q\n, [x1, #16 * \n]
    .endr
    b 2f
1:  .irp n, TO_15, TO_30, 31
    \op z\n, [x1, #\n, mul vl]
    .endr
    addvl x1, x1, #16
    addvl x1, x1, #16
    .irp n, TO_15
    \op p\n, [x1, #\n, mul vl]
    .endr
2:
.endm

.macro copy_below_stack to, from
    add x1, x0, #STATE_BELOW_STACK
    sub x2, sp, #STATE_BELOW_STACK_SIZE
    mov x3, #STATE_BELOW_STACK_SIZE
1:  ldr x4, [\from], #8
    str x4, [\to], #8
    sub x3, x3, #8
    cbnz x3, 1b
.endm

.macro load_state name
    .globl \name
    .type \name, %function
\name:
    sub sp, sp, #FRAME
    move_kept str
    mrs x2, fpcr
    str x1, [sp]
    str x2, [sp, #16]
    copy_below_stack x2, x1
    move_vectors ldr
    ldp x1, x2, [x0, #STATE_CONTROLS]
    msr fpcr, x1
    msr fpsr, x2
    ldr x1, [x0, #STATE_FLAGS]
    msr nzcv, x1
    mov x30, x0
    .irp n, TO_15, TO_30
    ldr x\n, [x30, #8 * \n]
    .endr
.endm

/* Nothing here changes the flags, or writes below the stack, before they are stored. */
.macro store_state
    str x30, [sp, #8]
    ldr x30, [sp]
    .irp n, TO_15, TO_30
    str x\n, [x30, #8 * \n]
    .endr
    mov x0, x30
    ldr x1, [sp, #8]
    mrs x2, nzcv
    stp x1, x2, [x0, #STATE_FLAGS - 8]
    mrs x1, fpcr
    mrs x2, fpsr
    stp x1, x2, [x0, #STATE_CONTROLS]
    move_vectors str
    copy_below_stack x1, x2
    ldr x1, [sp, #16]
    msr fpcr, x1
    move_kept ldr
    add sp, sp, #FRAME
    ret
.endm

    .text
    load_state state_across_syscall
    svc #0
    store_state

/* Looking at the flag takes a register, so most of the loop is spent with all of them in use. It is
 * made of jumps because an emulator interrupts only at those. */
    load_state state_across_spin
3:  .rept 50
    b . + 4
    .endr
    str x30, [sp, #8]
    adrp x30, spins_may_end
    ldr w30, [x30, #:lo12:spins_may_end]
    cbnz w30, 4f
    ldr x30, [sp, #8]
    b 3b
4:  ldr x30, [sp, #8]
    store_state

    .section .note.GNU-stack, "", %progbits

/* Macros for the assembly files. */
#include <asm/unistd.h>

#include "arch/aarch64/layout.h"
#include "arch/attention.h"

#define TPIDR2_EL0 S3_3_C13_C0_5
#define SVCR S3_3_C4_C2_2
#define DIT S3_3_C4_C2_5

.macro LABEL name
    .globl \name
    .hidden \name
\name:
.endm

/* Every function starts with a landing pad, since any may be called through a pointer. */
.macro BEGIN name
    .text
    .p2align 4
    .type \name, %function
    LABEL \name
    .cfi_startproc
    bti c
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro SLOT_OFFSET to
    adrp \to, :gottprel:arch_slot
    ldr \to, [\to, #:gottprel_lo12:arch_slot]
.endm

.macro FIND_SLOT to, scratch
    mrs \to, tpidr_el0
    SLOT_OFFSET \scratch
    add \to, \to, \scratch
.endm

/* Sets the thread pointer as it is in weft. */
.macro POINT_AT cpu, scratch
    SLOT_OFFSET \scratch
    sub \scratch, \cpu, \scratch
    msr tpidr_el0, \scratch
.endm

.macro UNLESS flag, scratch, label
    adrp x\scratch, \flag
    ldrb w\scratch, [x\scratch, #:lo12:\flag]
    cbz w\scratch, \label
.endm

/* Loads a system call's number and six arguments from x0 and the array at x1. */
.macro LOAD_SYSCALL
    mov x8, x0
    ldp x4, x5, [x1, #32]
    ldp x2, x3, [x1, #16]
    ldp x0, x1, [x1]
.endm

/* Uses x4, x5 and its arguments. An aligned word is read and written whole. */
.macro COPY_BYTES to, from, size
    b 2f
1:  ldp x4, x5, [\from], #16
    stp x4, x5, [\to], #16
2:  subs \size, \size, #16
    b.hs 1b
    tbz \size, #3, 3f
    ldr x4, [\from], #8
    str x4, [\to], #8
3:  tbz \size, #2, 4f
    ldr w4, [\from], #4
    str w4, [\to], #4
4:  tbz \size, #1, 5f
    ldrh w4, [\from], #2
    strh w4, [\to], #2
5:  tbz \size, #0, 6f
    ldrb w4, [\from]
    strb w4, [\to]
6:
.endm

/* GNU_PROPERTY_AARCH64_FEATURE_1_AND has BTI. One object without it would unguard the library. */
    .section .note.gnu.property, "a"
    .p2align 3
    .long 4, 16, 5
    .asciz "GNU"
    .long 0xc0000000, 4, 1, 0

    .section .note.GNU-stack, "", %progbits

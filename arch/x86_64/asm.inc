/* Macros for the assembly files. */
#include <asm/unistd.h>

#include "arch/attention.h"
#include "arch/x86_64/layout.h"

.macro LABEL name
    .globl \name
    .hidden \name
\name:
.endm

.macro BEGIN name
    .text
    .p2align 4
    .type \name, @function
    LABEL \name
    .cfi_startproc
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro PUSH_CALLEE_SAVED
    .irp reg, rbp, rbx, r12, r13, r14, r15
    push %\reg
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\reg, 0
    .endr
.endm

.macro POP_CALLEE_SAVED
    .irp reg, r15, r14, r13, r12, rbx, rbp
    pop %\reg
    .cfi_adjust_cfa_offset -8
    .cfi_restore %\reg
    .endr
.endm

/* Loads a system call's number and six arguments from %rdi and the array at %rsi. */
.macro LOAD_SYSCALL
    mov %rdi, %rax
    mov 0(%rsi), %rdi
    mov 16(%rsi), %rdx
    mov 24(%rsi), %r10
    mov 32(%rsi), %r8
    mov 40(%rsi), %r9
    mov 8(%rsi), %rsi
.endm

    .section .note.GNU-stack, "", @progbits

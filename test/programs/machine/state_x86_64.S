#include "state_x86_64.h"

#define ALL_BUT_RDI rax, rbx, rcx, rdx, rsi, none, rbp, r8, r9, r10, r11, r12, r13, r14, r15
#define RDI_OFFSET 40

/* The frame holds `after`, a scratch word, and the caller's MXCSR and x87 control word. */
.macro load_state name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
    sub $24, %rsp
    .cfi_adjust_cfa_offset 72
    mov %rsi, (%rsp)
    stmxcsr 16(%rsp)
    fnstcw 20(%rsp)
    mov %rdi, %rbx

    lea STATE_BELOW_STACK(%rbx), %rsi
    lea -STATE_BELOW_STACK_SIZE(%rsp), %rdi
    mov $STATE_BELOW_STACK_SIZE, %ecx
    mov $XSAVE_COMPONENTS, %eax
    mov $0, %edx
    xrstor STATE_EXTENDED(%rbx)
    push STATE_FLAGS(%rbx)
    popf
    rep movsb

    mov %rbx, %rdi
    offset = 0
    .irp register, ALL_BUT_RDI
    .ifnc \register, none
    mov offset(%rdi), %\register
    .endif
    offset = offset + 8
    .endr
    mov RDI_OFFSET(%rdi), %rdi
.endm

/* Nothing here changes the flags, or writes below the stack, before they are stored. */
.macro store_state
    mov %rdi, 8(%rsp)
    mov (%rsp), %rdi
    offset = 0
    .irp register, ALL_BUT_RDI
    .ifnc \register, none
    mov %\register, offset(%rdi)
    .endif
    offset = offset + 8
    .endr
    mov %rdi, %rbx
    mov 8(%rsp), %rax
    mov %rax, RDI_OFFSET(%rbx)

    lea -STATE_BELOW_STACK_SIZE(%rsp), %rsi
    lea STATE_BELOW_STACK(%rbx), %rdi
    mov $STATE_BELOW_STACK_SIZE, %ecx
    rep movsb
    pushf
    pop STATE_FLAGS(%rbx)
    mov $XSAVE_COMPONENTS, %eax
    mov $0, %edx
    xsave STATE_EXTENDED(%rbx)

    fninit
    ldmxcsr 16(%rsp)
    fldcw 20(%rsp)
    add $24, %rsp
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret
    .cfi_endproc
.endm

    .text
    load_state state_across_syscall
    mov $0, %r11d /* The call overwrites it anyway, and this leaves room for a patch. */
    syscall
    store_state

    .globl spin_again, spin_done
    load_state state_across_spin
spin_again:
    jmp *spin_target(%rip)
spin_done:
    store_state

    .section .note.GNU-stack, "", @progbits

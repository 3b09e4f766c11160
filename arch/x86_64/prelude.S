/* See arch/linking.h. */
#include "arch/x86_64/asm.inc"

.macro PRELUDE n
BEGIN arch_prelude_\n
    lea arch_preludes + 16 * \n(%rip), %r11
    jmp arch_prelude_run
END arch_prelude_\n
.endm

PRELUDE 0
PRELUDE 1
PRELUDE 2

BEGIN arch_prelude_run
    .irp reg, rdi, rsi, rdx, rcx, r8, r9, r11
    push %\reg
    .cfi_adjust_cfa_offset 8
    .endr
    call *(%r11)
    .irp reg, r11, r9, r8, rcx, rdx, rsi, rdi
    pop %\reg
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *8(%r11)
END arch_prelude_run

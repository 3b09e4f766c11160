/* See arch/linking.h. */
#include "arch/aarch64/asm.inc"

.macro PRELUDE n
BEGIN arch_prelude_\n
    adrp x17, arch_preludes + 16 * \n
    add x17, x17, #:lo12:arch_preludes + 16 * \n
    b arch_prelude_run
END arch_prelude_\n
.endm

PRELUDE 0
PRELUDE 1
PRELUDE 2

/* The last jump is through x17, which a function's landing pad accepts. */
BEGIN arch_prelude_run
    stp x29, x30, [sp, #-96]!
    .cfi_def_cfa_offset 96
    .cfi_offset x29, -96
    .cfi_offset x30, -88
    mov x29, sp
    stp x0, x1, [sp, #16]
    stp x2, x3, [sp, #32]
    stp x4, x5, [sp, #48]
    stp x6, x7, [sp, #64]
    stp x8, x17, [sp, #80]
    ldr x17, [x17]
    blr x17
    ldp x8, x17, [sp, #80]
    ldp x6, x7, [sp, #64]
    ldp x4, x5, [sp, #48]
    ldp x2, x3, [sp, #32]
    ldp x0, x1, [sp, #16]
    ldp x29, x30, [sp], #96
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    ldr x17, [x17, #8]
    br x17
END arch_prelude_run

/* A library with landing pads that makes calls of its own, and holds data that looks like them. */
#include <asm/unistd.h>

.macro function name
    .globl \name
    .type \name, %function
\name:
    bti c
.endm

    .text
function caller_gettid
    mov x8, #__NR_gettid
    svc #0
    ret

/* Linux ignores the immediate. */
function caller_gettid_oddly
    mov x8, #__NR_gettid
    svc #0x80
    ret

/* As in a stripped library, no symbol says that this constant is not an instruction. */
function caller_read_pool
    ldr w0, 1f
    ret
1:  .inst 0xd4000001

.Lconstruct:
    bti c
    mov x8, #__NR_gettid
    svc #0
    adrp x1, .Lconstructor_id
    str x0, [x1, #:lo12:.Lconstructor_id]
    ret

    .section .rodata
    .p2align 2
    .globl caller_template
caller_template:
    .inst 0xd2801648, 0xd4000001

    .data
    .p2align 3
    .globl caller_constructor_id
caller_constructor_id:
.Lconstructor_id:
    .quad 0

    .section .init_array, "aw"
    .p2align 3
    .quad .Lconstruct

    .section .note.gnu.property, "a"
    .p2align 3
    .long 4, 16, 5, 0x554e47, 0xc0000000, 4, 1, 0

    .section .note.GNU-stack, "", %progbits

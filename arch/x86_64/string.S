/* The compiler calls these on its own. libc's versions would clobber the vector registers. */
#include "arch/x86_64/asm.inc"

BEGIN memcpy
    mov %rdi, %rax
    mov %rdx, %rcx
    rep movsb
    ret
END memcpy

BEGIN memset
    mov %rdi, %r8
    mov %esi, %eax
    mov %rdx, %rcx
    rep stosb
    mov %r8, %rax
    ret
END memset

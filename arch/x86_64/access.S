/* Sequences that a signal handler recognises by their addresses and cuts short. */
#include "arch/x86_64/asm.inc"

/* These use no stack, so a fault in any of them can go on at arch_access_failed. */
    .text
    .p2align 4
LABEL arch_access_begin
BEGIN arch_copy
    cmp $128, %rdx
    ja 2f
    cmp $8, %rdx
    jb 2f
1:  mov (%rsi), %rax
    mov %rax, (%rdi)
    add $8, %rsi
    add $8, %rdi
    sub $8, %rdx
    cmp $8, %rdx
    jae 1b
    test %edx, %edx
    jz 3f
2:  mov %rdx, %rcx
    rep movsb
3:  xor %eax, %eax
    ret
END arch_copy

BEGIN arch_load32
    mov (%rdi), %eax
    mov %eax, (%rsi)
    xor %eax, %eax
    ret
END arch_load32

BEGIN arch_cas32
    mov (%rsi), %eax
    lock cmpxchg %edx, (%rdi)
    mov %eax, (%rsi)
    xor %eax, %eax
    ret
END arch_cas32

BEGIN arch_access_failed
    mov $-14, %rax /* -EFAULT */
    ret
END arch_access_failed

/* Sequences that a signal handler recognises by their addresses and cuts short. */
#include "arch/x86_64/asm.inc"

/* These use no stack, so a fault in any of them can go on at arch_access_failed. */
    .text
    .p2align 4
LABEL arch_access_begin
/* `rep movsb` takes as long to start as these loops take for 128 bytes. */
BEGIN arch_copy
    cmp $128, %rdx
    ja 5f
    xor %ecx, %ecx
    sub $8, %rdx
    jb 3f
1:  mov (%rsi, %rcx), %rax
    mov %rax, (%rdi, %rcx)
    add $8, %rcx
    cmp %rdx, %rcx
    jb 1b
    mov (%rsi, %rdx), %rax /* The last word may overlap the one before. */
    mov %rax, (%rdi, %rdx)
2:  xor %eax, %eax
    ret
3:  add $8, %rdx
    cmp $4, %rdx
    jb 4f
    mov (%rsi), %eax
    mov -4(%rsi, %rdx), %ecx
    mov %eax, (%rdi)
    mov %ecx, -4(%rdi, %rdx)
    jmp 2b
4:  cmp %rdx, %rcx
    je 2b
    mov (%rsi, %rcx), %al
    mov %al, (%rdi, %rcx)
    inc %ecx
    jmp 4b
5:  mov %rdx, %rcx
    rep movsb
    jmp 2b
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

/* The context switch, and the start of kernel threads. */
#include "arch/x86_64/asm.inc"

/* The SSE registers are kept because the compiler may hold values in them across a `syscall` in
 * libc. `choose` is called and returns, which keeps the return predictor in step. */
BEGIN arch_switch
    mov %gs:CPU_CONTEXT, %r8
    cmpb $0, CONTEXT_KEEPS_ALL(%r8)
    jne arch_switch_keeping_all
    PUSH_CALLEE_SAVED
    sub $SWITCH_SAVED, %rsp
    .cfi_adjust_cfa_offset SWITCH_SAVED
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movups %xmm\n, 16 * \n(%rsp)
    .endr
    fnstsw %ax /* First, and `wrfsbase` last: each waits for what is under way. */
    fnstcw SWITCH_X87(%rsp)
    stmxcsr SWITCH_MXCSR(%rsp)
    movzbl %al, %eax
    shl $16, %eax
    mov SWITCH_X87(%rsp), %ax
    mov %eax, SWITCH_X87(%rsp)
    mov %eax, %gs:CPU_X87
    mov %rsp, CONTEXT_SP(%r8)
    cmpb $FEATURE_FSGSBASE, arch_features(%rip)
    jne .Lsave_rare
.Lsave_tls:
    rdfsbase %rax
    mov %rax, CONTEXT_TLS(%r8)
.Lchoose:
    .cfi_remember_state
    mov %gs:CPU_STACK, %rsp
    .cfi_undefined %rip
    mov %rdi, %rax
    mov %rsi, %rdi
    call *%rax
    mov CONTEXT_SP(%rax), %rsp
    .cfi_restore_state
    mov CONTEXT_TLS(%rax), %rsi
    mov SWITCH_X87(%rsp), %eax
    cmp %gs:CPU_X87, %eax
    jne .Lload_x87
.Lload_vectors:
    ldmxcsr SWITCH_MXCSR(%rsp)
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movups 16 * \n(%rsp), %xmm\n
    .endr
    cmpb $FEATURE_FSGSBASE, arch_features(%rip)
    jne .Lload_rare
.Lload_tls:
    wrfsbase %rsi
.Lloaded:
    .cfi_remember_state
    add $SWITCH_SAVED, %rsp
    .cfi_adjust_cfa_offset -SWITCH_SAVED
    POP_CALLEE_SAVED
    ret
    .cfi_restore_state

.Lsave_rare:
    testb $FEATURE_PKRU, arch_features(%rip)
    jz .Lchoose
    xor %ecx, %ecx
    rdpkru
    mov %eax, SWITCH_PKRU(%rsp)
    testb $FEATURE_FSGSBASE, arch_features(%rip)
    jnz .Lsave_tls
    jmp .Lchoose

.Lload_rare:
    testb $FEATURE_PKRU, arch_features(%rip)
    jz 1f
    xor %ecx, %ecx
    rdpkru
    cmp SWITCH_PKRU(%rsp), %eax
    je 1f
    mov SWITCH_PKRU(%rsp), %eax
    wrpkru
1:  testb $FEATURE_FSGSBASE, arch_features(%rip)
    jnz .Lload_tls
    mov $0x1002, %edi /* ARCH_SET_FS */
    mov $__NR_arch_prctl, %eax
    syscall
    jmp .Lloaded

/* Only a whole environment can set the status word. This one has an empty register stack. */
.Lload_x87:
    movzwl %ax, %ecx
    shr $16, %eax
    mov %ecx, -32(%rsp)
    mov %eax, -28(%rsp)
    movq $0xffff, -24(%rsp)
    movq $0, -16(%rsp)
    movl $0, -8(%rsp)
    fnclex
    fldenv -32(%rsp)
    jmp .Lload_vectors
END arch_switch

/* Where arch_switch returns in a Context made by arch_context_init. */
BEGIN arch_context_start
    .cfi_undefined %rip
    mov %r13, %rdi
    call *%r12
    ud2
END arch_context_start

BEGIN arch_clone_thread
    mov %rcx, -16(%rsi)
    mov %r8, -8(%rsi)
    sub $16, %rsi
    mov %rdx, %r10
    mov $__NR_clone, %eax
    syscall
    test %rax, %rax
    jz 1f
    ret
1:  .cfi_undefined %rip
    xor %ebp, %ebp
    pop %rax
    pop %rdi
    call *%rax
    ud2
END arch_clone_thread

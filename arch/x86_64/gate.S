/* The ways into and out of the program. interrupt.c relies on the labels. */
#include "arch/x86_64/asm.inc"

.macro MOVE direction, base, reg, offset
    .ifc \direction, save
    mov %\reg, \offset(%\base)
    .else
    mov \offset(%\base), %\reg
    .endif
.endm

/* Every general register but %rsp, %rcx, %r11 and, so that it can be the base, %rdi. */
.macro MOVE_REGISTERS direction, base
    MOVE \direction, \base, r8, FRAME_R8
    MOVE \direction, \base, r9, FRAME_R9
    MOVE \direction, \base, r10, FRAME_R10
    MOVE \direction, \base, r12, FRAME_R12
    MOVE \direction, \base, r13, FRAME_R13
    MOVE \direction, \base, r14, FRAME_R14
    MOVE \direction, \base, r15, FRAME_R15
    MOVE \direction, \base, rsi, FRAME_RSI
    MOVE \direction, \base, rbp, FRAME_RBP
    MOVE \direction, \base, rbx, FRAME_RBX
    MOVE \direction, \base, rdx, FRAME_RDX
    MOVE \direction, \base, rax, FRAME_RAX
.endm

/* DW_CFA_expression: DWARF register `column` is stored at `offset` from DWARF register `base`. */
.macro CFI_SLOT base, column, offset
    .cfi_escape 0x10, \column, 3, 0x70 + \base, (\offset & 0x7f) | 0x80, \offset >> 7
.endm

/* Returns to the program's stack, once its other registers are loaded and %rcx has its pc. */
.macro LEAVE_FRAME
    mov FRAME_RSP(%rsp), %rsp
    .cfi_def_cfa %rsp, 0
    .cfi_register %rip, %rcx
    .irp reg, rbx, rsi, rdi, rbp, r12, r13, r14, r15
    .cfi_same_value %\reg
    .endr
.endm

/* Has the Cpu's gate serve the Frame at %rbx and %rsp. With no `call` here and no `ret` in
 * arch_gate_return, the return predictor stays in step, and has one return fewer to miss. */
.macro SERVE_FRAME
    mov %rbx, %rdi
    lea .Lserved\@(%rip), %rax
    push %rax
    jmp *%gs:CPU_GATE
.Lserved\@:
    mov %rbx, %rsp
.endm

/* These tell unwinders that the caller's stack pointer, or all of its registers, are in the Frame at
 * DWARF register `base`. */
.macro CFI_FRAME_SP base, slot=FRAME_RSP
    .cfi_escape 0x0f, 4, 0x70 + \base, (\slot & 0x7f) | 0x80, \slot >> 7, 0x06
.endm

.macro CFI_FRAME base
    CFI_FRAME_SP \base
    CFI_SLOT \base, 3, FRAME_RBX
    CFI_SLOT \base, 4, FRAME_RSI
    CFI_SLOT \base, 5, FRAME_RDI
    CFI_SLOT \base, 6, FRAME_RBP
    CFI_SLOT \base, 12, FRAME_R12
    CFI_SLOT \base, 13, FRAME_R13
    CFI_SLOT \base, 14, FRAME_R14
    CFI_SLOT \base, 15, FRAME_R15
    CFI_SLOT \base, 16, FRAME_RIP
.endm

/* A stub arrives with %rcx just past the site's `syscall`. Like that instruction, the gate may
 * clobber %rcx and %r11. Whenever it cannot go on it runs the instruction, which then traps, or
 * reaches the kernel if this is no M. */
BEGIN arch_gate_entry
    .cfi_signal_frame /* Only across such a frame does gdb follow a change of stacks. */
    .cfi_def_cfa %rsp, 0
    .cfi_register %rip, %rcx
    mov %gs:CPU_CONTEXT, %r11
    cmpl $0, (%r11)
    jne arch_gate_decline
    testb $GATE_OWN, CONTEXT_GATE_TOP(%r11)
    jnz .Lown_stack
    cmp CONTEXT_GATE_FLOOR(%r11), %rsp
    jb arch_gate_decline
    cmp CONTEXT_GATE_TOP(%r11), %rsp
    ja arch_gate_decline
    lea -RED_ZONE - FRAME_SIZE(%rsp), %r11
    and $-16, %r11
.Lenter:
    movb $0, %gs:CPU_IN_PROGRAM
LABEL arch_gate_entered
    mov %rsp, FRAME_RSP(%r11)
    mov %r11, %rsp
    CFI_FRAME_SP 7
    MOVE_REGISTERS save, rsp
    mov %rdi, FRAME_RDI(%rsp)
    mov %rcx, FRAME_RIP(%rsp)
    movq $FLAGS_AT_REST, FRAME_FLAGS(%rsp)
    movq $0, FRAME_STATE(%rsp)
    mov %rsp, %rbx
    CFI_FRAME 3
    SERVE_FRAME
    CFI_FRAME 7
LABEL arch_gate_exit
    MOVE_REGISTERS load, rsp
    mov FRAME_RDI(%rsp), %rdi
    mov FRAME_RIP(%rsp), %rcx
    mov %gs:CPU_CONTEXT, %r11
    movb $1, %gs:CPU_IN_PROGRAM
LABEL arch_gate_leaving
    testl $ATTENTION_URGENT, (%r11)
    jnz arch_gate_barred
    .cfi_remember_state
    LEAVE_FRAME
LABEL arch_gate_left
    jmp *%rcx
LABEL arch_gate_decline
    lea -2(%rcx), %r11
    jmp *%r11
.Lown_stack:
    mov CONTEXT_GATE_TOP(%r11), %r11
    sub $GATE_OWN, %r11
    jmp .Lenter
    .cfi_restore_state
LABEL arch_gate_barred
    movb $0, %gs:CPU_IN_PROGRAM
    mov %rsp, %rdi
    call *%gs:CPU_ATTEND
    ud2
END arch_gate_entry

/* The same for a site outside libc, whose code may keep anything in any register, and may have no
 * stack to spare. So this needs a gate stack, and changes no flag until it is there. The stub arrives
 * with %r11 just past the `syscall`. weft itself comes here, from the vDSO. */
BEGIN arch_late_entry
    .cfi_signal_frame
    .cfi_def_cfa %rsp, 0
    .cfi_register %rip, %r11
    movzbl %gs:CPU_IN_PROGRAM, %ecx
    jrcxz .Llate_decline
    mov %gs:CPU_CONTEXT, %rcx
    movzbl CONTEXT_GATE_TOP(%rcx), %ecx
    lea -GATE_OWN_BYTE(%rcx), %ecx
    jrcxz 1f
.Llate_decline:
    lea -2(%r11), %rcx
    jmp *%rcx
1:  mov %gs:CPU_CONTEXT, %rcx
    mov (%rcx), %ecx
    jrcxz 2f
    jmp .Llate_decline
2:  mov %gs:CPU_CONTEXT, %rcx
    movb $0, %gs:CPU_IN_PROGRAM
LABEL arch_late_entered
    movb $1, CONTEXT_KEEPS_ALL(%rcx)
    mov CONTEXT_GATE_TOP(%rcx), %rcx
    mov %rsp, FRAME_RSP - GATE_OWN(%rcx)
    lea -GATE_OWN(%rcx), %rsp
    CFI_FRAME_SP 7
    MOVE_REGISTERS save, rsp
    mov %rdi, FRAME_RDI(%rsp)
    mov %r11, FRAME_RIP(%rsp)
    movq $0, FRAME_STATE(%rsp)
    mov %rsp, %rbx
    CFI_FRAME 3
    pushfq
    pop %rax
    mov %rax, FRAME_FLAGS(%rsp)
    cld
    SERVE_FRAME
    pushq FRAME_FLAGS(%rsp)
    popfq
    CFI_FRAME 7
    MOVE_REGISTERS load, rsp
    mov FRAME_RDI(%rsp), %rdi
    mov FRAME_FLAGS(%rsp), %r11
    mov %gs:CPU_CONTEXT, %rcx
    movb $0, CONTEXT_KEEPS_ALL(%rcx)
    movb $1, %gs:CPU_IN_PROGRAM
LABEL arch_late_leaving
    mov (%rcx), %ecx
    jrcxz 3f
LABEL arch_late_barred
    cld
    jmp arch_gate_barred
3:  mov FRAME_RIP(%rsp), %rcx
    LEAVE_FRAME
LABEL arch_late_left
    jmp *%rcx
END arch_late_entry

/* Stands in for libc's restorer, whose rt_sigreturn would trap. The call keeps no register and leaves
 * for a borrowed stack before it can switch, so its light Frame goes on the Cpu's own stack. */
BEGIN arch_handler_frame
    .cfi_signal_frame
    CFI_FRAME_SP 7, (UCONTEXT_REGISTERS+FRAME_RSP)
    .set .Lslot, UCONTEXT_REGISTERS
    .irp column, 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16
    CFI_SLOT 7, \column, .Lslot
    .set .Lslot, .Lslot + 8
    .endr
    nop /* Unwinders look up the byte before a return address. */
LABEL arch_handler_return
    cmpb $0, %gs:CPU_IN_PROGRAM
    je arch_signal_restorer
    movb $0, %gs:CPU_IN_PROGRAM
LABEL arch_handler_returning
    mov $__NR_rt_sigreturn, %eax
    lea .Lnever_reached(%rip), %rcx
    mov %gs:CPU_STACK, %r11
    sub $FRAME_SIZE, %r11
    jmp arch_gate_entered
END arch_handler_frame

BEGIN arch_frame_call
    .cfi_signal_frame
    mov %rdi, %rbx
    CFI_FRAME 3
    mov %rdi, %rsp
    and $-16, %rsp
    mov %rsi, %rax
    mov %rdx, %rsi
    call *%rax
    ud2
END arch_frame_call

/* arch_frame_load(frame, features). `iretq` loads the PC, the stack pointer and the flags at
 * once, and touches nothing of the program's. */
BEGIN arch_frame_load
    PUSH_CALLEE_SAVED
    mov %rsi, %rax
    mov %rsi, %rdx
    shr $32, %rdx
    mov FRAME_STATE(%rdi), %rcx
    xrstor64 (%rcx)
    sub $48, %rsp
    .cfi_adjust_cfa_offset 48
    mov FRAME_RIP(%rdi), %rax
    mov %rax, 0(%rsp)
    mov %cs, %eax
    mov %rax, 8(%rsp)
    mov FRAME_FLAGS(%rdi), %rax
    mov %rax, 16(%rsp)
    mov FRAME_RSP(%rdi), %rax
    mov %rax, 24(%rsp)
    mov %ss, %eax
    mov %rax, 32(%rsp)
    mov FRAME_R11(%rdi), %rax
    mov %rax, 40(%rsp)
    MOVE_REGISTERS load, rdi
    mov FRAME_RCX(%rdi), %rcx
    mov FRAME_RDI(%rdi), %rdi
    mov %gs:CPU_CONTEXT, %r11
    movb $1, %gs:CPU_IN_PROGRAM
LABEL arch_load_leaving
    testl $ATTENTION_URGENT, (%r11)
    jnz arch_load_barred
    mov 40(%rsp), %r11
    iretq
LABEL arch_load_barred
    movb $0, %gs:CPU_IN_PROGRAM
    add $48, %rsp
    .cfi_adjust_cfa_offset -48
    POP_CALLEE_SAVED
    ret
END arch_frame_load

BEGIN arch_clone_unmanaged
    PUSH_CALLEE_SAVED
    mov %rdx, %rbx
    mov %rcx, %r12
    LOAD_SYSCALL
    syscall
    test %rax, %rax
    jz 1f
    .cfi_remember_state
    POP_CALLEE_SAVED
    ret
    .cfi_restore_state
1:  .cfi_undefined %rip
    mov %rbx, %rsp
    and $-16, %rsp
    mov %rbx, %rdi
    call *%r12
    ud2
END arch_clone_unmanaged

BEGIN arch_legacy_call
    PUSH_CALLEE_SAVED
    MOVE_REGISTERS load, rdi
    mov FRAME_RCX(%rdi), %rcx
    mov FRAME_RDI(%rdi), %rdi
    int $0x80
    POP_CALLEE_SAVED
    ret
END arch_legacy_call

/* arch_sigreturn_at(context) */
BEGIN arch_sigreturn_at
    mov %rdi, %rsp
    jmp arch_signal_restorer
END arch_sigreturn_at

/* No unwind table covers this: unwinders know a signal frame by these very bytes. */
    nop
LABEL arch_signal_restorer
    movq $__NR_rt_sigreturn, %rax
    syscall
.Lnever_reached:
    ud2

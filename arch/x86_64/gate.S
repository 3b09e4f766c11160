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

/* These tell unwinders that the caller's stack pointer, or all of its registers, are in the Frame at
 * DWARF register `base`. */
.macro CFI_FRAME_SP base
    .cfi_escape 0x0f, 4, 0x70 + \base, FRAME_RSP | 0x80, 0, 0x06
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
    movq $0, FRAME_STATE(%rsp)
    CFI_FRAME 7
    mov %rsp, %rdi
    call *%gs:CPU_GATE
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
    mov FRAME_RSP(%rsp), %rsp
    .cfi_def_cfa %rsp, 0
    .cfi_register %rip, %rcx
    .irp reg, rbx, rsi, rdi, rbp, r12, r13, r14, r15
    .cfi_same_value %\reg
    .endr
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
    ud2

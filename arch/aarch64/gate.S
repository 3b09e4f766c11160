/* The ways into and out of the program. interrupt.c relies on the labels and on their order.
 *
 * A call keeps x30, so unwinders need its value as well as the PC. The PC therefore takes the
 * column of x16, which no caller expects to be kept. gdb reads it only from column 32, and libgcc
 * from any but that. */
#include "arch/aarch64/asm.inc"

/* Every general register but x16, x17 and x30. */
.macro MOVE_REGISTERS op
    \op x0, x1, [sp]
    \op x2, x3, [sp, #16]
    \op x4, x5, [sp, #32]
    \op x6, x7, [sp, #48]
    \op x8, x9, [sp, #64]
    \op x10, x11, [sp, #80]
    \op x12, x13, [sp, #96]
    \op x14, x15, [sp, #112]
    \op x18, x19, [sp, #144]
    \op x20, x21, [sp, #160]
    \op x22, x23, [sp, #176]
    \op x24, x25, [sp, #192]
    \op x26, x27, [sp, #208]
    \op x28, x29, [sp, #224]
.endm

/* DW_CFA_expression: DWARF register `column` is stored at `offset` from DWARF register `base`. */
.macro CFI_SLOT base, column, offset
    .cfi_escape 0x10, \column, 3, 0x70 + \base, ((\offset) & 0x7f) | 0x80, (\offset) >> 7
.endm

/* Tells unwinders that x0 to x30, the stack pointer and the PC lie in a row at `at` from `base`. */
.macro CFI_FRAME base, at
    .cfi_escape 0x0f, 4, 0x70 + \base, ((\at + FRAME_SP) & 0x7f) | 0x80, (\at + FRAME_SP) >> 7, 0x06
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, 18
    CFI_SLOT \base, \n, (\at+8*\n)
    .endr
    .irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
    CFI_SLOT \base, \n, (\at+8*\n)
    .endr
    CFI_SLOT \base, 16, (\at+FRAME_PC)
    CFI_SLOT \base, 32, (\at+FRAME_PC)
.endm

.macro CFI_SPILL
    .cfi_def_cfa sp, SPILL_SIZE
    .cfi_offset x30, SPILL_X30 - SPILL_SIZE
    .cfi_offset x16, SPILL_PC - SPILL_SIZE
    .cfi_offset 32, SPILL_PC - SPILL_SIZE
.endm

/* Fills the Frame at sp, and takes the thread pointer. x16 is the Cpu, and x17 the spill. */
.macro ENTER_WEFT
    MOVE_REGISTERS stp
    ldp x0, x1, [x17]
    ldp x2, x3, [x17, #SPILL_X17]
    add x4, x17, #SPILL_SIZE
    mrs x5, nzcv
    stp x0, x2, [sp, #128]
    stp x1, x4, [sp, #240]
    stp x3, x5, [sp, #FRAME_PC]
    stp x30, xzr, [sp, #FRAME_LINK]
    CFI_FRAME 31, 0
    ldr x0, [x16, #SLOT_CONTEXT]
    mrs x1, tpidr_el0
    str x1, [x0, #CONTEXT_TLS]
    POINT_AT x16, x0
    mov x0, sp
.endm

/* Gives the program its thread pointer. Leaves the Cpu in x16 and its Context in x17. */
.macro LEAVE_WEFT
    mrs x16, tpidr_el0
    SLOT_OFFSET x9
    add x16, x16, x9
    ldr x17, [x16, #SLOT_CONTEXT]
    ldr x10, [x17, #CONTEXT_TLS]
    add x9, x10, x9
    ldr x11, [x9, #SLOT_MARK]
    sub x11, x11, #MARK_HIGH
    sub x11, x11, #MARK_LOW
    cbnz x11, 1f
    stp x16, x17, [x9]
1:  msr tpidr_el0, x10
    add x9, x16, #CPU_IN_PROGRAM
    mov w10, #1
    stlrb w10, [x9] /* Pairs with sysmon's load, after which it may pass this M's P on. */
.endm

.macro IF_URGENT label
    ldr w9, [x17] /* A kick follows the store of any bit that this misses. */
    tst w9, #ATTENTION_URGENT
    b.ne \label
.endm

/* A stub arrives with x16 and x30 spilled, and x30 at its STUB_RETURN. Until there is a Frame, only
 * x16 and x17 are free, and the flags are the program's. */
BEGIN arch_gate_entry
    .cfi_return_column x16
    .cfi_undefined x16
    str x17, [sp, #SPILL_X17]
    ldr w16, [x30, #STUB_RESUME - STUB_RETURN]
    sbfiz x16, x16, #2, #26
    add x16, x16, x30
    add x16, x16, #STUB_RESUME - STUB_RETURN
    str x16, [sp, #SPILL_PC]
    CFI_SPILL
    FIND_SLOT x16, x17
    ldr x17, [x16, #SLOT_MARK]
    sub x17, x17, #MARK_HIGH
    sub x17, x17, #MARK_LOW
    cbnz x17, .Lsearch
    ldr x16, [x16]
.Lfound:
    cbz x16, .Lpass
    ldrb w17, [x16, #CPU_IN_PROGRAM]
    cbz w17, .Lpass
    UNLESS arch_has_sme, 17, .Lenter
    mrs x17, SVCR
    cbz x17, .Lenter
    /* Only the kernel's frame holds ZA. A call ends streaming mode. */
    .inst 0xd503427f /* smstop sm */
    ldr x17, [sp, #SPILL_X17]
    add x30, x30, #STUB_TRAP - STUB_RETURN
    ret

/* The Slot cannot be believed, so ask the kernel which thread this is. */
.Lsearch:
    stp x0, x8, [sp, #-16]!
    .cfi_adjust_cfa_offset 16
    mov x8, #__NR_gettid
    svc #0
    adrp x16, arch_cpus
    add x16, x16, #:lo12:arch_cpus
    ldar x16, [x16]
1:  cbz x16, 2f
    ldr w17, [x16, #CPU_TID]
    eor w17, w17, w0
    cbz w17, 2f
    ldr x16, [x16, #CPU_NEXT]
    b 1b
2:  ldp x0, x8, [sp], #16
    .cfi_adjust_cfa_offset -16
    b .Lfound

/* This is no G, or it is weft calling the vDSO. The call is made here, where unwinders can follow,
 * unless it depends on the stack pointer or changes it. */
.Lpass:
    .irp number, __NR_clone, __NR_clone3, __NR_rt_sigreturn
    sub w17, w8, #\number
    cbz w17, 1f
    .endr
    ldr x17, [sp, #SPILL_X17]
    svc #0
    ret
1:  ldr x17, [sp, #SPILL_X17]
    add x30, x30, #STUB_DIRECT - STUB_RETURN
    ret

.Lenter:
    strb wzr, [x16, #CPU_IN_PROGRAM]
LABEL arch_gate_entered
    ldr x17, [x16, #SLOT_CONTEXT]
    ldr w17, [x17]
    cbnz w17, arch_gate_decline
    ldr w17, [x30, #STUB_IS_FRUGAL - STUB_RETURN]
    cbnz w17, arch_gate_decline
    sub x17, sp, #GATE_DEPTH
LABEL arch_gate_probe
    ldrb w17, [x17] /* An overflow faults here, before weft holds anything. */
    mov x17, sp
    .cfi_remember_state
    .cfi_def_cfa x17, SPILL_SIZE
    sub sp, sp, #FRAME_SIZE
    ENTER_WEFT
    ldr x1, [x16, #CPU_GATE]
    blr x1
LABEL arch_gate_exit
    isb /* As a return from the kernel does: the G may next run code written on another core. */
    LEAVE_WEFT
LABEL arch_gate_leaving
    IF_URGENT arch_gate_barred
    ldr x9, [sp, #FRAME_PSTATE]
    msr nzcv, x9
    MOVE_REGISTERS ldp
    ldr x17, [sp, #136]
    ldr x30, [sp, #FRAME_LINK]
    .cfi_remember_state
    add sp, sp, #FRAME_SIZE
    .cfi_undefined x16
LABEL arch_gate_left
    ret
    .cfi_restore_state
LABEL arch_gate_barred
    strb wzr, [x16, #CPU_IN_PROGRAM]
    POINT_AT x16, x0
LABEL arch_gate_attend
    FIND_SLOT x16, x0
    mov x0, sp
    ldr x1, [x16, #CPU_ATTEND]
    blr x1
    udf #0

/* The signal stack is free while the program runs, so the Frame can go there. */
    .cfi_restore_state
LABEL arch_gate_decline
    mov x17, sp
    str x17, [x16, #CPU_SCRATCH]
    ldr x17, [x16, #CPU_SIGNAL_TOP]
    .cfi_undefined x16
    sub sp, x17, #FRAME_SIZE
    ldr x17, [x16, #CPU_SCRATCH]
    ENTER_WEFT
    ldr x1, [x16, #CPU_DECLINED]
    blr x1
    udf #0
END arch_gate_entry

BEGIN arch_frame_call
    .cfi_signal_frame
    .cfi_return_column x16
    mov x19, x0
    CFI_FRAME 19, 0
    and sp, x0, #-16
    mov x3, x1
    mov x1, x2
    blr x3
    udf #0
END arch_frame_call

BEGIN arch_enter_program
    LEAVE_WEFT
    ret
END arch_enter_program

/* arch_frame_load(image). Any jump needs a register for its target, so only the kernel can load
 * them all. A signal that comes during that call finds the program's. */
BEGIN arch_frame_load
    mov x15, sp
    .cfi_def_cfa_register x15
    LEAVE_WEFT
LABEL arch_load_leaving
    IF_URGENT arch_load_barred
    mov sp, x0
    mov x8, #__NR_rt_sigreturn
    svc #0
LABEL arch_load_barred
    strb wzr, [x16, #CPU_IN_PROGRAM]
    POINT_AT x16, x0
    mov sp, x15
    ret
END arch_frame_load

/* The child gets the program's thread pointer, unless the call gave it one of its own. */
BEGIN arch_clone_unmanaged
    mov x9, x2
    mov x10, x3
    mrs x11, tpidr_el0
    SLOT_OFFSET x12
    add x12, x11, x12
    ldr x12, [x12, #SLOT_CONTEXT]
    ldr x12, [x12, #CONTEXT_TLS]
    LOAD_SYSCALL
    svc #0
    cbz x0, 1f
    ret
1:  .cfi_undefined x30
    mrs x13, tpidr_el0
    cmp x13, x11
    csel x13, x12, x13, eq
    msr tpidr_el0, x13
    and sp, x9, #-16
    mov x0, x9
    blr x10
    udf #0
END arch_clone_unmanaged

/* arch_sigreturn_at(image) */
BEGIN arch_sigreturn_at
    mov sp, x0
    b arch_signal_restorer
END arch_sigreturn_at

/* No unwind table covers this: unwinders know a signal frame by these very instructions. */
    nop
LABEL arch_signal_restorer
    mov x8, #__NR_rt_sigreturn
    svc #0
    udf #0

/* Where the program's handlers return. It must reach the gate, so it cannot have the instructions
 * that unwinders know, and has a table instead. They look up the address before it. */
BEGIN arch_handler_frame
    .cfi_signal_frame
    .cfi_return_column x16
    CFI_FRAME 31, SIGNAL_REGISTERS
    .irp n, 8, 9, 10, 11, 12, 13, 14, 15
    CFI_SLOT 31, (64+\n), (SIGNAL_VECTORS+16*\n)
    .endr
    nop
LABEL arch_handler_return
    mov x8, #__NR_rt_sigreturn
    b arch_handler_stub
1:  udf #0
END arch_handler_frame

/* As stub.c writes them. */
LABEL arch_handler_stub
    stp x16, x30, [sp, #-SPILL_SIZE]!
    bl arch_gate_entry
    ldp x16, x30, [sp], #SPILL_SIZE
    b 1b
    ldp x16, x30, [sp], #SPILL_SIZE
    svc #0
    b 1b
    ldp x16, x30, [sp], #SPILL_SIZE
    .inst TRAP_INSTRUCTION
    .word 1

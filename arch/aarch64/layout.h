/* Offsets that assembly shares with C. cpu.c checks them. */
#pragma once

#define CONTEXT_SP 8
#define CONTEXT_TLS 16

/* A Cpu starts as a Slot does. */
#define SLOT_CONTEXT 8
#define SLOT_MARK 16
#define SLOT_SIZE 24
#define CPU_STACK 24
#define CPU_GATE 32
#define CPU_ATTEND 40
#define CPU_DECLINED 48
#define CPU_SCRATCH 56
#define CPU_SIGNAL_TOP 64
#define CPU_NEXT 72
#define CPU_TID 80
#define CPU_IN_PROGRAM 84

/* The mark of a Slot that can be believed. Two immediates make it, so testing it needs no flags. */
#define MARK_HIGH 0x77e000
#define MARK_LOW 0xf71
#define MARK (MARK_HIGH + MARK_LOW)

#define FRAME_NUMBER 64
#define FRAME_SP 248
#define FRAME_PC 256
#define FRAME_PSTATE 264
#define FRAME_LINK 280
#define FRAME_STATE 288
#define FRAME_SIZE 304

/* What a stub and the gate push before there is a Frame. They skip the first 16 bytes, where Go
 * keeps a frame pointer. */
#define SPILL_X30 8
#define SPILL_X17 16
#define SPILL_PC 24
#define SPILL_SIZE 48

/* Places in a stub; see stub.c. */
#define STUB_RETURN 8
#define STUB_RESUME 12
#define STUB_DIRECT 16
#define STUB_TRAP 28
#define STUB_IS_FRUGAL 36
#define STUB_SIZE 40
#define TRAP_INSTRUCTION 0x0000ef71 /* udf */

/* Places in the kernel's signal frame. */
#define SIGNAL_REGISTERS 312
#define SIGNAL_VECTORS 608

/* What arch_switch leaves on a stack. x19 to x30 come last. */
#define SWITCH_FPCR 512
#define SWITCH_TPIDR2 528
#define SWITCH_DIT 536
#define SWITCH_SAVED 544
#define SWITCH_SIZE 640

/* The most that a light Frame and the calls above it take of the program's stack. */
#define GATE_DEPTH 4080

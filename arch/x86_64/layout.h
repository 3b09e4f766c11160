/* Offsets that assembly shares with C. cpu.c checks them. */
#pragma once

#define CONTEXT_KEEPS_ALL 6
#define CONTEXT_SP 8
#define CONTEXT_TLS 16
#define CONTEXT_GATE_FLOOR 24
#define CONTEXT_GATE_TOP 32

#define CPU_CONTEXT 8
#define CPU_STACK 16
#define CPU_GATE 24
#define CPU_ATTEND 32
#define CPU_X87 40
#define CPU_IN_PROGRAM 44

/* A Frame starts with the kernel's general registers, in the kernel's order. */
#define FRAME_R8 0
#define FRAME_R9 8
#define FRAME_R10 16
#define FRAME_R11 24
#define FRAME_R12 32
#define FRAME_R13 40
#define FRAME_R14 48
#define FRAME_R15 56
#define FRAME_RDI 64
#define FRAME_RSI 72
#define FRAME_RBP 80
#define FRAME_RBX 88
#define FRAME_RDX 96
#define FRAME_RAX 104
#define FRAME_RCX 112
#define FRAME_RSP 120
#define FRAME_RIP 128
#define FRAME_FLAGS 136
#define FRAME_STATE 184
#define FRAME_SIZE 192
#define FRAME_NUMBER FRAME_RAX

#define FLAGS_AT_REST 0x202
#define FLAG_TRAP 0x100
#define FLAG_DIRECTION 0x400

/* Where a signal frame's ucontext has the same registers. */
#define UCONTEXT_REGISTERS 40

/* What arch_switch leaves on a stack. */
#define SWITCH_MXCSR 256
#define SWITCH_X87 260
#define SWITCH_PKRU 264
#define SWITCH_SAVED 272

#define RED_ZONE 128

/* The most that a light Frame and the calls above it take of a stack. */
#define GATE_DEPTH 3072

/* Context.gate_top is the place for the Frame plus this, or else the top of a lent stack. */
#define GATE_OWN 1
/* Its last byte in the first case, since such a stack ends with a page. */
#define GATE_OWN_BYTE (256 - FRAME_SIZE + GATE_OWN)

#define FEATURE_FSGSBASE 1
#define FEATURE_PKRU 2

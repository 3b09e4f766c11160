/* The extended (XSAVE) state, in the form that the kernel gives it in a signal frame. */
#pragma once

#include "arch/arch.h"

typedef struct StateHead {
    uint16_t x87_control, x87_status;
    uint8_t unused_x87[20];
    uint32_t mxcsr, mxcsr_mask;
    uint8_t x87_registers[128], vectors[256], unused[48];
    struct _fpx_sw_bytes software;
    uint64_t in_use, reserved[7];
} StateHead;

enum { STATE_X87 = 1 << 0, STATE_SSE = 1 << 1, STATE_PKRU = 1 << 9, STATE_TILES = 3 << 17 };
enum { DEFAULT_MXCSR = 0x1f80, DEFAULT_X87_CONTROL = 0x37f };

typedef struct StateFormat {
    uint64_t enabled;
    uint32_t size;       /* With every enabled component. */
    uint32_t plain_size; /* Without the tiles, which a process must ask for. */
} StateFormat;

extern StateFormat arch_state_format;
extern uint8_t arch_features;

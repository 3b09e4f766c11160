/* Function bounds, from an object's unwind tables. */
#pragma once

#include "arch/patch.h"

typedef struct UnwindTable {
    const uint8_t *header; /* .eh_frame_hdr */
    Code segment;          /* The loaded segment around it; nothing outside is read. */
} UnwindTable;

/* A FunctionFinder over an UnwindTable. It finds nothing in an encoding that linkers do not use. */
bool eh_frame_find(const void *table, const uint8_t *address, Code *function);

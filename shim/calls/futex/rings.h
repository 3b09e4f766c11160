/* io_uring's futex operations use the kernel's table. So a ring becomes an outsider at its first
 * one, or as soon as weft cannot see what it submits. On a G. */
#pragma once

#include "shim/core/call/call.h"

/* At activation, if one of the first `table_size` descriptors is a ring. */
void rings_adopt(unsigned table_size);

/* After io_uring_setup, mmap and io_uring_register. Each returns `result`. */
long rings_note_setup(const Call *call, long result);
long rings_note_mapping(const Call *call, long result);
long rings_note_registration(const Call *call, long result);

/* Before io_uring_enter. */
void rings_inspect(const Call *call);

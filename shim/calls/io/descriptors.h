/* Closing, duplicating and controlling descriptors. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_close, sys_close_range, sys_dup, sys_dup_onto, sys_fcntl;

/* preadv2 and pwritev2. */
Handler sys_transfer_at;

/* The replacements for libc's condition variables. */
#pragma once

#include "shim/base/libc.h"

enum { CONDITION_DETOUR_COUNT = 6 };

/* At activation: lists libc's functions that must all be replaced, or none. Returns how many. */
size_t condition_list_detours(Detour detours[CONDITION_DETOUR_COUNT]);

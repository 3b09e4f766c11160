/* Private condition variables, which weft keeps in its futex table rather than in glibc's form. */
#pragma once

#include "shim/gate/call.h"
#include "shim/start/libc.h"

enum { CONDITION_DETOUR_COUNT = 6 };

/* At activation: lists libc's functions that must all be replaced, or none. Returns how many. */
size_t condition_list_detours(Detour detours[CONDITION_DETOUR_COUNT]);

Handler sys_condition_wait, sys_condition_wake, sys_condition_leave, sys_note_cancel;

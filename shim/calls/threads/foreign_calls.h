/* A Thread's stay on its home for the length of a foreign call. Such calls nest. */
#pragma once

#include "shim/core/call/call.h"

/* On a G. */
bool foreign_call_is_under_way(void);

Handler sys_foreign_enter, sys_foreign_leave;

/* select and pselect6. On the calling G. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_select, sys_pselect6;

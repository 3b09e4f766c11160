/* The poll, select and epoll_wait families. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_poll, sys_ppoll, sys_select, sys_pselect6, sys_epoll_wait, sys_epoll_pwait,
    sys_epoll_pwait2;

/* The poll and epoll_wait families. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_poll, sys_ppoll, sys_epoll_wait, sys_epoll_pwait, sys_epoll_pwait2;

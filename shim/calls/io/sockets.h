/* Making sockets, pipes and counters, accepting connections, and setting sockets' options. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_socket, sys_socketpair, sys_pipe, sys_eventfd, sys_timerfd_create, sys_accept,
    sys_setsockopt;

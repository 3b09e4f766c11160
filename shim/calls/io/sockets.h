/* Making sockets, pipes and eventfds, accepting connections, and setting sockets' options. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_socket, sys_socketpair, sys_pipe, sys_eventfd, sys_accept, sys_setsockopt;

/* Making sockets and pipes, and setting their options. */
#pragma once

#include "shim/gate/call.h"

Handler sys_socket, sys_socketpair, sys_pipe, sys_eventfd, sys_accept, sys_setsockopt;

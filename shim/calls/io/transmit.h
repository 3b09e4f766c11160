/* Writing. A blocking write goes on until all of it is written. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_write, sys_writev, sys_sendto, sys_sendmsg, sys_sendmmsg;

/* Reading. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_read, sys_readv, sys_recvfrom, sys_recvmsg;

/* execve and execveat. */
#pragma once

#include "shim/gate/call.h"

Handler sys_exec;

/* execve and execveat. */
#pragma once

#include "shim/core/call/call.h"

Handler exec_program;

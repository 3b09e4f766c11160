/* weft's one real signal handler. */
#pragma once

#include <signal.h>

#include "runtime/sys.h"

void catch_signal(int signal, siginfo_t *info, void *context);

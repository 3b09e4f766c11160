/* Installing seccomp filters. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_seccomp, sys_prctl_or_filter;

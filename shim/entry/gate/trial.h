/* Finding out whether the kernel would install a seccomp filter, without installing it. On a G. */
#pragma once

#include "shim/core/call/call.h"

/* Whether this call of seccomp is sure to fail for its flags, its program or the caller's lack of
 * privilege. One Thread at a time may ask, in a process that is not sealed. */
bool trial_fails(const Call *call);

/* Descriptors that name one thread. */
#pragma once

#include "shim/core/call/call.h"

/* For pidfd_send_signal: the id of the one Thread that the call is aimed at, or 0. */
int pidfd_target(const Call *call);

Handler sys_pidfd_open;

/* Lending a Thread the id of a kernel thread; shared_locks.c says why. */
#pragma once

#include "shim/gate/call.h"

/* The first returns the id. Leases nest. */
Handler sys_lease_id, sys_return_id;

/* Lending a Thread the id of a kernel thread; shared_locks.c says why. */
#pragma once

#include "shim/gate/call.h"

/* Exports cannot use the runtime, so they ask through the gate, with numbers that no kernel has.
 * The first returns the id. Leases nest. */
enum { CALL_LEASE_ID = 0x5746, CALL_RETURN_ID };

Handler sys_lease_id, sys_return_id;

/* Bound Threads: those that have changed what the kernel keeps for a thread, and so run on a home
 * for good. On a G. */
#pragma once

#include "shim/gate/call.h"

/* Binds a Thread for one of the BOUND_ reasons. Returns its home's id, -ESRCH or -EAGAIN. */
long bind_by_id(int tid, unsigned reason);

/* The same with its lock held. It moves at its next switch or home_settle. */
bool bind_locked(Thread *thread, unsigned reason);

/* Binds the calling Thread, makes the call, and undoes the binding if the call fails. */
long bind_for_call(Call *call, unsigned reason);

/* Frees the calling Thread of a reason that turned out not to hold. */
void bind_undo(Thread *thread, unsigned reason);

/* Gives a Thread that has not started a home with its parent's state. If the parent is bound for
 * any inherited `reasons`, it must be at home. */
bool bind_new_thread(Thread *child, unsigned reasons, uint64_t unshared);

/* Binds every Thread, and waits for the Ps to fall idle. Returns false if homes ran out. */
bool bind_all(unsigned reason);

/* Makes the call on the Thread's home, if it has one, without binding it. */
long bind_call_at_home(Call *call);

/* For calls that change state which new threads inherit, and state which they do not. */
Handler sys_binding, sys_binding_privately;

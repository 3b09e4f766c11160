/* Real calls that must be made on the Thread's own kernel thread. On the calling G. */
#pragma once

#include "shim/core/call/call.h"

/* Binds the calling Thread, makes the call, and undoes the binding if the call fails. */
long bind_for_call(Call *call, unsigned reason);

/* Makes the call on the Thread's home, if it has one, without binding it. */
long bind_call_at_home(Call *call);

/* For calls that change state which new threads inherit, and state which they do not. */
Handler sys_binding, sys_binding_privately;

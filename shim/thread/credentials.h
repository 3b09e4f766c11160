/* The setuid family. */
#pragma once

#include "shim/gate/call.h"

Handler sys_set_credentials;

/* For calls that always change one thread, such as capset. */
Handler sys_set_own_credentials;

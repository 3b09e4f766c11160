/* The setuid family. */
#pragma once

#include "shim/gate/call.h"

Handler sys_set_credentials;

/* fcntl's commands that say who gets a file's signals. */
#pragma once

#include "shim/core/call/call.h"

Handler owner_set, owner_get;

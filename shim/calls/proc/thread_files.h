/* Reading and writing a Thread's files. The descriptor is open on its stand-in's. */
#pragma once

#include "shim/core/call/call.h"

/* For a call that reads, writes or duplicates a descriptor which may be marked. `plain` is its
 * handler for any other. */
long thread_file_read(Call *call, Handler *plain);
long thread_file_write(Call *call, Handler *plain);
long thread_file_duplicate(Call *call, Handler *plain);

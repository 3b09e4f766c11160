/* The text of a Thread's comm, stat, status and schedstat files. */
#pragma once

#include "shim/calls/proc/places.h"

/* On a G: writes it, from the `real` text of the Thread's stand-in. Returns false if the Thread is
 * gone. */
bool thread_text_write(Text *out, Place place, const char *real);

/* Which processors share a last-level cache, and a NUMA node. */
#pragma once

#include "runtime/sys.h"

#define TOPOLOGY_DIRECTORY "/sys/devices/system/cpu"

/* Reads the caches of the processors that are online. Returns whether there are several. It takes
 * the lowest free descriptor for a moment. */
bool topology_read(const char *directory);

/* Equal for processors that share a cache, and for all that `directory` said nothing of. */
uint16_t topology_cache_of(unsigned processor);

/* Which addresses lie in shared mappings. A futex there may have waiters in other processes. */
#pragma once

#include "runtime/sys.h"

/* At activation. Returns 0 or minus an error. */
long shared_maps_init(void);

/* On a G, in weft. */
void shared_maps_set(uintptr_t start, size_t size, bool is_shared);

/* These take no lock, so exports may call them too. */
bool shared_maps_has(uintptr_t address);
size_t shared_maps_size_at(uintptr_t start);

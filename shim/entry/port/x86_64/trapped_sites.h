/* Patching the sites outside libc that go on trapping. */
#pragma once

#include <stdint.h>

/* At activation: the rest of arch_stub_space() is free from `stub` on. */
void trapped_sites_init(uint8_t *stub);

/* A worker with nothing to run. Not for handlers that interrupted weft. */
#pragma once

#include "runtime/mechanism/model.h"

/* Starts the first worker, and waits until it sleeps. */
bool rest_start_first_m(void);

/* On an M's own stack: gives up any P. Returns a G to run outside the Ps, or else NULL and with a P
 * when there may be work. */
G *rest_until_needed(M *m);

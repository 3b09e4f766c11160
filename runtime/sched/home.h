/* What the runtime itself needs of homes. */
#pragma once

#include "runtime/sched.h"

void home_stop_relief(void);
void home_send(G *g);
G *home_await_g(M *m);
void home_vacate(G *g);

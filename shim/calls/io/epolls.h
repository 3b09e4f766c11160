/* When the netpoller must keep away from the program's epoll descriptors. On a G. */
#pragma once

#include "shim/core/call/call.h"

/* At activation, if the program has already given cause. */
void epolls_keep_away(void);

/* Whether waits on epoll descriptors must block in the kernel. */
bool epolls_are_off_limits(void);

/* Makes it so from now on. */
void epolls_retreat(void);

Handler sys_epoll_create, sys_epoll_ctl;

/* A proxy is a kernel thread whose id the kernel can be given in the place of a Thread's. It passes
 * on every signal that is aimed at it, and ends when the Thread does. On a G. */
#pragma once

#include "shim/core/thread/thread.h"

/* Returns the id of the proxy for the Thread `tid`, -ESRCH or -EAGAIN. */
long proxy_of(int tid);

/* The id of the Thread that a kernel thread is the proxy for. Any other id is returned as it is. */
int proxy_principal(int id);

/* For a Thread that has ended. On any M. */
void proxy_dismiss(int tid);

/* For a router that has noticed a new signal. On any M. */
void proxy_rouse_all(void);

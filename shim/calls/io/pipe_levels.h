/* How much a busy pipe holds, by the transfers that this process has made. A try on a pipe costs
 * half as much again as the plain call, so a call that will not block is made as it is. The level
 * is only a hint: such a call is right even if it does block. On the calling G. */
#pragma once

#include "shim/calls/io/blocking.h"

/* Serve a read or a write on a pipe that may park. `wait` does so if the call may block. */
long pipe_read(Call *call, File *file, long (*wait)(Call *, File *));
long pipe_write(Call *call, File *file, long (*wait)(Call *, File *));

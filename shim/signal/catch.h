/* weft's one real signal handler. */
#pragma once

#include "runtime/model.h"

/* Gives the calling kernel thread its signal stack and an M's mask. Returns 0 or minus an error. */
long catch_prepare_thread(M *m);

void catch_signal(int signal, siginfo_t *info, void *context);

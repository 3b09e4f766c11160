/* One of each kind of blocking call, set up so that only a signal ends it. */
#pragma once

#include "common.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *name;
    int (*prepare)(void);
    long (*call)(int prepared); /* -1 and EINTR once interrupted */
    bool restarts;              /* after a handler with SA_RESTART */
    bool cancellable;
} Wait;

/* Names each wait on stdout first, so that a failure or a hang shows which it was. */
void for_each_wait(void (*check)(const Wait *wait, int prepared));

#ifdef __cplusplus
}
#endif

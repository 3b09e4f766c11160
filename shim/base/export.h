/* For functions that stand in front of libc's. They run as the program does: they may be
 * preempted, may use libc, and may not use the runtime. */
#pragma once

#include "runtime/sys.h"

#define EXPORT __attribute__((visibility("default")))

typedef struct Next {
    void *_Atomic function;
    const char *name;
} Next;

void *next_find(Next *next);

/* Call before the first thread is made: the search takes a lock that another thread may hold. */
void next_find_all(void);

/* The function that `name` would be without weft. */
#define NEXT(name)                                                              \
    ({                                                                          \
        static __attribute__((section("weft_next"))) Next next = {NULL, #name}; \
        void *found = PEEK(next.function);                                      \
        (__typeof__(name) *)(LIKELY(found) ? found : next_find(&next));         \
    })

/* What the census counts, beside the lines. */
#pragma once

#include "runtime/mechanism/model.h"
#include "scripts/census/c/cores.h"
#include "scripts/census/c/lines.h"

/* The kernel's objects are lines too, at addresses that no memory has. */
typedef enum Object { MEMORY, EPOLL, TIMERFD, DESCRIPTOR, FUTEX, ADDRESS_SPACE } Object;
enum { OBJECT_SHIFT = 60 };

typedef struct Tally {
    unsigned processors;
    bool follows_writes;
} Tally;

extern Tally tally;
extern const char library_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));

#define CALLER ((uint32_t)((const char *)__builtin_return_address(0) - library_start))

static inline void tally_write(uintptr_t address, uint32_t code, bool takes_lock)
{
    if (tally.follows_writes)
        lines_write((Write){address, code, running.core->number, takes_lock}, running.now);
}

static inline uintptr_t object_address(Object kind, uintptr_t id)
{
    return (uintptr_t)kind << OBJECT_SHIFT | id * ARCH_CACHE_LINE;
}

static inline void tally_object(Object kind, uintptr_t id, uint32_t code)
{
    tally_write(object_address(kind, id), code, false);
}

/* An idle cycle begins when a worker turns to a P that is not its own, and ends when it switches or
 * sleeps. To sleep without a look is one too. */
void tally_look(const P *p);
void tally_sleep(void);

/* So that a line in mapped memory can be traced to the variable that points at it. */
void tally_mapping(uintptr_t start, size_t size);

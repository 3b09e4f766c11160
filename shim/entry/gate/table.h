/* What weft does with each system call. */
#pragma once

#include "shim/core/call/call.h"

/* In Rule.fds: the result is a new descriptor. */
enum { NEW_FD = 1 << 6 };

typedef struct Rule {
    Handler *handler;
    uint8_t kind; /* A CallKind, for when the call is made for real. */
    uint8_t fds;  /* Bit n: argument n is a descriptor, so weft's own look closed there. */
    bool needs_borrowed_stack;
} Rule;

/* A number that the table does not know gets a real call that may block. */
const Rule *table_rule(long number);

/* What weft does with each system call. */
#pragma once

#include "shim/gate/call.h"

/* Code that runs as the program does cannot use the runtime, so it asks through the gate, with
 * numbers that no kernel has. */
enum {
    CALL_OWN_FIRST = 0x5746,
    CALL_LEASE_ID = CALL_OWN_FIRST,
    CALL_RETURN_ID,
    CALL_CONDITION_WAIT,
    CALL_CONDITION_WAKE,
    CALL_CONDITION_LEAVE,
    CALL_NOTE_CANCEL,
    CALL_FOREIGN_ENTER,
    CALL_FOREIGN_LEAVE,
};

typedef struct Rule {
    Handler *handler;
    uint8_t kind;  /* A CallKind, for when the call is made for real. */
    uint8_t fds;   /* Bit n: argument n is a descriptor, so weft's own look closed there. */
    bool is_roomy; /* The handler needs an interlude. */
} Rule;

/* A number that the table does not know gets a real call that may block. */
const Rule *table_rule(long number);

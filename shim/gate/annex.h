/* What the shim keeps for each M. */
#pragma once

#include "runtime/model.h"

typedef struct Annex {
    struct Interlude *spare;
    void *robust_list;              /* The one that its kernel thread has registered. */
    _Atomic uint32_t interruptions; /* How many of weft's handlers have run here. */
    uint32_t foreign_depth;         /* How many foreign calls its guest is in. */
    bool is_kept_for_foreign;       /* It is a home that foreign calls hold. */
    bool has_own_credentials;       /* It is the home of a Thread that has. */
    siginfo_t refusal;              /* The SIGSYS with which a filter answered a real call. */
} Annex;

_Static_assert(sizeof(Annex) <= sizeof((M *)0)->annex, "the Annex fits");

static inline Annex *annex_of(M *m)
{
    return (Annex *)m->annex;
}

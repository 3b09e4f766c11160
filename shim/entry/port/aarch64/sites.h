/* Every `svc` that weft has met, and its stub. With the port's lock held, unless a comment says. */
#pragma once

#include "arch/aarch64/stub.h"
#include "arch/patch.h"
#include "runtime/sys.h"

typedef enum SiteKind {
    SITE_LOADED = 1,    /* In an object's code. */
    SITE_GENERATED = 2, /* In code that the program may rewrite or move. */
    SITE_DATA = 4,      /* Only looks like one. */
    SITE_DETOUR = 8,    /* Not an `svc`: the start of a function. */
    SITE_CALLS = SITE_LOADED | SITE_GENERATED,
    SITE_ANY = SITE_CALLS | SITE_DATA, /* But no detour, since those last for good. */
} SiteKind;

typedef struct Site {
    Instruction *at; /* NULL while it is free. */
    Stub *stub;      /* NULL if no island could be put within reach. */
    Instruction original;
    uint8_t kind, rights; /* The rights of its page. */
    bool is_moving;       /* An mremap has unpatched it, and nothing has patched it since. */
} Site;

Site *site_find(const Instruction *at);

/* Returns NULL if memory is short. A call's stub is written; a detour's is left to the caller. */
Site *site_add(Instruction *at, SiteKind kind);

/* Call after adding sites, and after site_forget. It seals the islands, and unmaps empty ones. */
void sites_settle(void);

void site_forget(Site *site);

/* Whether the site holds what leads to its stub. Its page must be readable. */
bool site_is_patched(const Site *site);

/* Calls `visit`, if any, with each site of these kinds in `code`. Returns the last, or NULL. */
Site *sites_visit(Code code, unsigned kinds, void (*visit)(Site *, int), int arg);

/* Without the lock: false if no site is in `code`. A caller that races with the mapping of that
 * very range may get either answer. */
bool sites_may_be_in(Code code);

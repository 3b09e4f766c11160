/* Replacing each `svc` in a mapping, and putting it back. With the port's lock held. */
#pragma once

#include "shim/entry/port/aarch64/sites.h"

typedef struct Mapping {
    Code code;
    int rights;
    SiteKind kind; /* Loaded or generated. */
    /* Where loaded code comes from, if that is known: a descriptor, a path or its own bytes. */
    int fd;
    const char *path;
    bool is_whole_file;
    uint64_t offset;
} Mapping;

/* Returns NULL, or the reason why a call is left as it was. */
const char *rewrite_mapping(const Mapping *mapping);

/* Visitors that put a site's `svc` back: in a page that is writable, and in any. The site and its
 * stub stay, since a G that is blocked in the call will return through that. */
void rewrite_undo(Site *site, int unused);
void rewrite_undo_sealed(Site *site, int unused);

/* A visitor that patches a site again if its `svc` has come back in sealed code. */
void rewrite_redo_sealed(Site *site, int unused);

/* Forgets the sites in `code`, which is gone. */
void rewrite_forget(Code code);

/* Whether reading there would not fault. It is false of every address before Linux 5.14. */
bool rewrite_can_read(const void *address);

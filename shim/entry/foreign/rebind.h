/* Makes a dynamic symbol mean another function. Runs as the program does, in a callback of
 * dl_iterate_phdr, on objects that the loader has finished relocating. */
#pragma once

#include "shim/base/symbols.h"

typedef struct Rebinding {
    const char *name;
    void *original, *replacement;
    void *resolver; /* Returns the replacement. Only an indirect function needs it. */
    struct Rebinding *next;
} Rebinding;

bool rebind_contains(const Object *object, const void *address);

/* The function that a lookup of `symbol` gives now. */
void *rebind_resolve(const Object *object, const Symbol *symbol);

/* For lookups to come: by dlsym, by lazy binding, and for objects loaded later. */
bool rebind_definition(const Object *object, const Symbol *symbol, const Rebinding *rebinding);

/* The same for any kind of symbol, while the process has one thread: each lookup calls `resolver`
 * for the address. */
bool rebind_as_indirect(const Object *object, const Symbol *symbol, const void *(*resolver)(void));

/* For those that `object` has made already. */
void rebind_references(const Object *object, const Rebinding *list);

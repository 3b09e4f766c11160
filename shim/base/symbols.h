/* Finds a function in one loaded object. dlopen would do, but it calls malloc, and an allocator may
 * start a thread the first time that it is called. */
#pragma once

#include <link.h>
#include <stdbool.h>

#include "runtime/sys.h"

typedef struct dl_phdr_info Object;
typedef ElfW(Sym) Symbol;

/* `soname` is the object's file name without its directory. Returns NULL if there is no such one.
 */
void *symbol_find(const char *soname, const char *name);
bool symbol_is_object(const Object *object, const char *soname);

/* In the first object after weft that defines it, as RTLD_NEXT would. */
void *symbol_find_next(const char *name);

/* Steps through the definitions of `name`, one for each version. `after` starts as NULL. */
const Symbol *symbol_next(const Object *object, const char *name, const Symbol *after);

/* An entry of the dynamic section, as a number or as the table that it points to; 0 if absent. */
uintptr_t symbol_dynamic_value(const Object *object, long tag);
const void *symbol_table(const Object *object, long tag);

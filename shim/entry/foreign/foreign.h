/* WEFT_FOREIGN: finds the functions that it names, and puts wrappers in their place. */
#pragma once

#include "shim/base/symbols.h"

/* At load, before libc is ready. Says what is wrong with each entry that it ignores. */
void foreign_configure(const char *entries);

/* Whether `object` is a shared library that defines one of the functions. */
bool foreign_is_defined_by(const Object *object);

/* At the process's end: names the functions that were never found, once. Callable anywhere. */
void foreign_report_missing(void);

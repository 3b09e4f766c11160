/* Runs a shared library that is held as read-only data, in place, without the loader or malloc. The
 * library must be one that only computes: it gets no constructors, no TLS, and of libc only memcpy
 * and memset. */
#pragma once

#include "arch/patch.h"

/* `image` is whole pages: the file, and then room for it to spread. Returns 0 or minus an error. */
long image_open(Code image);

/* Brings back the file's bytes. */
void image_close(Code image);

/* NULL if the library does not define it. */
void *image_symbol(Code image, const char *name);

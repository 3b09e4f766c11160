/* The Makefile compiles this first, so that an unfit libc draws one message and not hundreds. */
#include <limits.h> /* Every libc has it, and glibc's defines its version. */

#ifndef __GLIBC__
#error "weft needs glibc 2.34 or later, and this C library is not glibc"
#elif !__GLIBC_PREREQ(2, 34)
#error "weft needs glibc 2.34 or later, where threads are part of libc, and this one is older"
#endif

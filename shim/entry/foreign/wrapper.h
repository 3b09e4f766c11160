/* libffi closures that call a function on the caller's home. Runs as the program does. */
#pragma once

#include "shim/entry/foreign/rebind.h"
#include "shim/entry/foreign/signature.h"

/* Call first, once libc is ready. Returns NULL, or the reason why libffi cannot be used. */
const char *wrapper_open_libffi(void);

/* An address in libffi. */
const void *wrapper_libffi_address(void);

/* Fills in the replacement and the resolver for `rebinding->original`. Returns NULL, or the reason
 * why it cannot. A wrapper is never freed, since a pointer to it may be kept anywhere. */
const char *wrapper_make(const Signature *signature, Rebinding *rebinding);

/* One entry of WEFT_FOREIGN, such as name(ptr,int)->long. Callable anywhere. */
#pragma once

#include "shim/base/text.h"

enum { SIGNATURE_NAME_MAX = 255, SIGNATURE_ARGUMENTS_MAX = 32 };

typedef struct Signature {
    char name[SIGNATURE_NAME_MAX + 1];
    /* Each type is the name under which libffi exports it. */
    const char *result, *arguments[SIGNATURE_ARGUMENTS_MAX];
    unsigned argument_count;
} Signature;

/* Reads from `at` up to a semicolon or the string's end. If that is no signature, it adds the
 * reason to `fault` and returns false. */
bool signature_parse(const char *at, Signature *signature, Text *fault);

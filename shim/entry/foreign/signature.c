#include "shim/entry/foreign/signature.h"

static const struct {
    const char *word, *type;
} types[] = {
    {"void", "ffi_type_void"},     {"ptr", "ffi_type_pointer"},
    {"char", "ffi_type_sint8"},    {"uchar", "ffi_type_uint8"},
    {"short", "ffi_type_sint16"},  {"ushort", "ffi_type_uint16"},
    {"int", "ffi_type_sint32"},    {"uint", "ffi_type_uint32"},
    {"long", "ffi_type_sint64"},   {"ulong", "ffi_type_uint64"},
    {"size_t", "ffi_type_uint64"}, {"float", "ffi_type_float"},
    {"double", "ffi_type_double"}, {"longdouble", "ffi_type_longdouble"},
};

/* weft or libffi calls or patches these, or they care where they were called from, or they return
 * twice. A * matches any ending. */
static const char *const unwrappable[] = {
    "syscall",    "pthread_*",   "thrd_create", "ffi_*",       "__errno_location",
    "memcpy",     "memset",      "dlopen",      "dlmopen",     "dlsym",
    "dlvsym",     "vfork",       "setjmp",      "_setjmp",     "__sigsetjmp",
    "getcontext", "swapcontext", "__libc_*",    "__tls_get_*",
};

static bool is_unwrappable(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(unwrappable); i++) {
        const char *pattern = unwrappable[i], *at = name;
        while (*at && *at == *pattern)
            at++, pattern++;
        if (*pattern == '*' || *pattern == *at)
            return true;
    }
    return false;
}

static bool accept(const char **at, const char *token)
{
    *at = text_skip_spaces(*at);
    return text_skip(at, token);
}

/* Returns its length, which may be more than fitted. */
static size_t read_word(const char **at, Text word)
{
    const char *start = *at = text_skip_spaces(*at);
    while (**at == '_' || (**at >= '0' && **at <= '9') ||
           ((**at | 32) >= 'a' && (**at | 32) <= 'z'))
        ++*at;
    text_add_span(&word, start, *at);
    return *at - start;
}

static bool fail(Text *fault, const char *reason)
{
    text_add(fault, reason);
    return false;
}

static bool read_type(const char **at, const char **type, Text *fault)
{
    char word[32];
    if (!read_word(at, TEXT_IN(word)))
        return fail(fault, "expected a type");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (text_equals(word, types[i].word)) {
            *type = types[i].type;
            return true;
        }
    }
    text_add(fault, word);
    text_add(fault, " is not one of the types");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        text_add(fault, i ? ", " : " ");
        text_add(fault, types[i].word);
    }
    return false;
}

static bool read_arguments(const char **at, Signature *signature, Text *fault)
{
    const char *after_void = *at;
    signature->argument_count = 0;
    if (accept(&after_void, "void") && *text_skip_spaces(after_void) == ')')
        *at = after_void;
    if (accept(at, ")"))
        return true;
    do {
        if (signature->argument_count == SIGNATURE_ARGUMENTS_MAX)
            return fail(fault, "too many arguments");
        const char **type = &signature->arguments[signature->argument_count++];
        if (!read_type(at, type, fault))
            return false;
        if (text_equals(*type, "ffi_type_void"))
            return fail(fault, "an argument cannot be void");
    } while (accept(at, ","));
    return accept(at, ")") || fail(fault, "expected , or ) after an argument");
}

bool signature_parse(const char *at, Signature *signature, Text *fault)
{
    size_t length = read_word(&at, TEXT_IN(signature->name));
    if (!length || length > SIGNATURE_NAME_MAX)
        return fail(fault, length ? "the name is too long" : "expected a function's name");
    if (is_unwrappable(signature->name))
        return fail(fault, "this function cannot be wrapped");
    if (!accept(&at, "("))
        return fail(fault, "expected ( after the name");
    if (!read_arguments(&at, signature, fault))
        return false;
    if (!accept(&at, "->"))
        return fail(fault, "expected -> and the result's type");
    if (!read_type(&at, &signature->result, fault))
        return false;
    return accept(&at, ";") || !*at || fail(fault, "expected ; after the result's type");
}

/* The little string handling that weft needs, without libc. Callable anywhere. */
#pragma once

#include "runtime/sys.h"

/* A string being built. It is always terminated, and what does not fit is dropped. */
typedef struct Text {
    char *chars;
    size_t length, capacity;
} Text;

#define TEXT_IN(array) ((array)[0] = 0, (Text){.chars = (array), .capacity = sizeof(array)})

void text_add(Text *text, const char *string);
void text_add_span(Text *text, const char *start, const char *end);
void text_add_number(Text *text, uint64_t number);
void text_add_field(Text *text, const char *label, uint64_t number);

/* Adds a span with "?" for each control character. */
void text_add_printable(Text *text, const char *start, const char *end);

/* If `*at` starts with `prefix`, steps past it and returns true. */
bool text_skip(const char **at, const char *prefix);

const char *text_skip_spaces(const char *at);

/* Reads at least one digit, stepping past them. Too large a number reads as UINT64_MAX. */
bool text_read_number(const char **at, unsigned base, uint64_t *number);

/* Returns the first `stop` at or after `at`, or the end of the string. */
const char *text_find(const char *at, char stop);

bool text_equals(const char *a, const char *b);

/* Calls `visit` with each line of a file, cut short if very long. Returns 0 or minus an error.
 * Not for an active process: it takes the lowest free descriptor for a moment. */
long text_each_line(const char *path, void (*visit)(const char *line, void *arg), void *arg);

/* The number that a file starts with, or `otherwise`. Likewise not for an active process. */
uint64_t text_number_in_file(const char *path, uint64_t otherwise);

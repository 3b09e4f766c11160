#include "shim/base/text.h"

#include <fcntl.h>

void text_add_span(Text *text, const char *start, const char *end)
{
    while (start < end && text->length + 1 < text->capacity)
        text->chars[text->length++] = *start++;
    text->chars[text->length] = 0;
}

void text_add(Text *text, const char *string)
{
    text_add_span(text, string, text_find(string, 0));
}

void text_add_number(Text *text, uint64_t number)
{
    char digits[20], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    text_add_span(text, first, end);
}

void text_add_field(Text *text, const char *label, uint64_t number)
{
    text_add(text, label);
    text_add_number(text, number);
}

void text_add_printable(Text *text, const char *start, const char *end)
{
    for (const char *at = start; at < end; at++) {
        const char *shown = (unsigned char)*at < ' ' || *at == 0x7f ? "?" : at;
        text_add_span(text, shown, shown + 1);
    }
}

bool text_skip(const char **at, const char *prefix)
{
    const char *rest = *at;
    while (*prefix)
        if (*rest++ != *prefix++)
            return false;
    *at = rest;
    return true;
}

const char *text_skip_spaces(const char *at)
{
    while (*at == ' ' || (*at >= '\t' && *at <= '\r'))
        at++;
    return at;
}

static unsigned digit_value(char c)
{
    return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : 16;
}

bool text_read_number(const char **at, unsigned base, uint64_t *number)
{
    const char *first = *at;
    for (*number = 0; digit_value(**at) < base; ++*at)
        if (__builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit_value(**at), number))
            *number = UINT64_MAX;
    return *at != first;
}

const char *text_find(const char *at, char stop)
{
    while (*at && *at != stop)
        at++;
    return at;
}

bool text_equals(const char *a, const char *b)
{
    return text_skip(&a, b) && !*a;
}

long text_each_line(const char *path, void (*visit)(const char *line, void *arg), void *arg)
{
    char block[1024] = "", chars[1024];
    Text line = TEXT_IN(chars);
    long fd = SYS(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), got;
    if (fd < 0)
        return fd;
    while ((got = SYS(read, fd, block, sizeof block)) > 0) {
        for (const char *at = block; at < block + got; at++) {
            if (*at != '\n') {
                text_add_span(&line, at, at + 1);
                continue;
            }
            visit(chars, arg);
            line = TEXT_IN(chars);
        }
    }
    if (line.length)
        visit(chars, arg);
    SYS(close, fd);
    return got;
}

static void visit_number(const char *line, void *number)
{
    uint64_t found;
    if (text_read_number(&line, 10, &found))
        *(uint64_t *)number = found;
}

uint64_t text_number_in_file(const char *path, uint64_t otherwise)
{
    text_each_line(path, visit_number, &otherwise);
    return otherwise;
}

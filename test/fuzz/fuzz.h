/* What the libFuzzer harnesses share. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                         \
    do {                                                                           \
        if (!(condition)) {                                                        \
            fprintf(stderr, "%s:%d: false: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                               \
        }                                                                          \
    } while (0)

typedef struct {
    const uint8_t *at, *end;
} Input;

/* 0 once the input has run out. */
static inline uint8_t input_byte(Input *input)
{
    return input->at < input->end ? *input->at++ : 0;
}

/* The bytes before the next NUL, in a block of just that size, so that an overrun shows. */
static inline char *input_string(Input *input)
{
    char *string = strndup((const char *)input->at, input->end - input->at);
    REQUIRE(string);
    input->at += strlen(string);
    input_byte(input);
    return string;
}

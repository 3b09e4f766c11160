/* What made Threads bound, for the statistics. On any M. */
#pragma once

#include "shim/base/text.h"

/* A position in the table. The first few are no single system call. */
typedef uint8_t BindCause;
enum { CAUSE_OTHER, CAUSE_AT_START, CAUSE_FROM_OUTSIDE, CAUSE_INHERITING, CAUSE_UNSHARED };
enum { CAUSES_MAX = 40 };

typedef struct CauseName {
    uint16_t call;
    char name[30];
} CauseName;

/* For debuggers. A count is of the Threads that are bound, or were until they ended. */
extern const CauseName bind_cause_names[CAUSES_MAX];
extern _Atomic uint32_t bind_cause_counts[CAUSES_MAX];

/* The cause for a system call, or `otherwise` if that call binds nothing. */
BindCause bind_cause_of_call(unsigned call, BindCause otherwise);

/* Adds " bound_by_NAME=COUNT" for each cause that has any. */
void bind_causes_describe(Text *text);

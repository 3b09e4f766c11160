/* Tells code from data in an object's file. Its segments cannot: constants share one with code. */
#pragma once

#include "arch/patch.h"

typedef enum Verdict { VERDICT_UNKNOWN, VERDICT_CODE, VERDICT_DATA } Verdict;

/* What the section headers and the mapping symbols, if any, say of the word at `offset`. `file` may
 * hold any bytes, and nothing outside it is read. */
Verdict elf_code_judge(Code file, uint64_t offset);

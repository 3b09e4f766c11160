/* A compare-and-swap without the lock prefix, as a restartable sequence. See runtime/monopoly.h. */
#pragma once

#include <linux/rseq.h>

#include "arch/arch.h"

enum { ARCH_HAS_UNLOCKED_SWAP = true };

/* Stores `desired` if `*word` is `expected` and `*grant` still is `area`, the caller's own. Else,
 * or if the kernel interrupts it, it goes to the caller's label `refused`. The way out for the
 * kernel is inline, so that the function's unwind entry covers it. */
#define ARCH_UNLOCKED_SWAP(grant, area, word, expected, desired)                               \
    __asm__ __inline__ goto(                                                                   \
        ".pushsection .data.rel.ro, \"aw\"\n"                                                  \
        ".balign 32\n"                                                                         \
        "4: .quad 0, 2f, 3f - 2f, 0f\n"                                                        \
        ".popsection\n"                                                                        \
        "jmp 1f\n"                                                                             \
        ".byte 0x0f, 0xb9, 0x3d\n" /* With the signature, one undefined instruction. */        \
        ".long %c[signature]\n"                                                                \
        "0: jmp %l[refused]\n"                                                                 \
        "1: lea 4b(%%rip), %%r11\n"                                                            \
        "mov %%r11, %c[section](%[own])\n"                                                     \
        "2: cmp %[own], %[granted]\n"                                                          \
        "jne %l[refused]\n"                                                                    \
        "cmp %[old], %[place]\n"                                                               \
        "jne %l[refused]\n"                                                                    \
        "mov %[new], %[place]\n"                                                               \
        "3:"                                                                                   \
        :                                                                                      \
        : [granted] "m"(*(grant)), [own] "r"(area), [place] "m"(*(word)), [old] "r"(expected), \
          [new] "r"(desired), [signature] "i"(ARCH_RSEQ_SIGNATURE),                            \
          [section] "i"(offsetof(struct rseq, rseq_cs))                                        \
        : "r11", "cc", "memory"                                                                \
        : refused)

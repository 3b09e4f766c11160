/* The first thread's restartable sequences. At activation. */
#pragma once

#include <stdbool.h>

/* Gives up glibc's area, which the kernel would update for whichever G ran on the leader. */
void rseq_withdraw_from_libc(void);

/* After that: whether the program has registered an area of its own. */
bool rseq_is_registered(void);

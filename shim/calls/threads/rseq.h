/* Restartable sequences. On the Thread's own G unless a comment says otherwise. */
#pragma once

#include "shim/core/call/call.h"

/* glibc 2.35 added these. */
extern const ptrdiff_t libc_rseq_offset __asm__("__rseq_offset") __attribute__((weak));
extern const unsigned libc_rseq_size __asm__("__rseq_size") __attribute__((weak));

/* Whether any of the program can find glibc's areas. If this is set while weft is active,
 * CALL_PROVIDE_RSEQ must follow. Anywhere. */
extern _Atomic bool rseq_is_reachable;

/* Whether any Thread has had an area registered. Anywhere. */
extern _Atomic bool rseq_is_in_use;

/* A filter may forbid the call that unregisters an area. So the home of a filtered Thread keeps it,
 * and must end before the Thread's memory is reused, which takes a watcher. */
bool rseq_stays_at_home(Thread *thread);

/* At activation: takes glibc's area from the leader. Returns false if the leader keeps one of the
 * program's own, whose address the kernel does not tell. */
bool rseq_adopt_first(Thread *thread);

/* The reverse, for a kernel thread that goes on as this Thread without weft. */
void rseq_hand_back(Thread *thread);

void rseq_inherit(Thread *child, Thread *parent);

/* Call once glibc has set up a new thread. */
void rseq_note_start(Thread *thread);

/* Registers the Thread's area if that has become necessary. Call on ATTENTION_PREEMPT. */
void rseq_settle(Thread *thread);

/* SchedConfig.meter */
void rseq_meter(G *g, bool is_arriving);

Handler sys_rseq, sys_provide_rseq;

/* As the program: the processor that glibc's area shows, or a negative number. */
int rseq_read_processor(void);

/* What weft knows of the POSIX timers that signal one thread or count one thread's time. On any M.
 */
#pragma once

#include "runtime/sys.h"

typedef struct TimerRecord {
    struct TimerRecord *next;
    int id, overrun;
    int target, signal; /* Zero if the kernel signals the process. */
    int measured;       /* The Thread whose clock it runs on, if any. */
} TimerRecord;

/* Returns NULL if memory is short. The caller fills it in, and then adds or discards it. */
TimerRecord *timer_record_new(void);
void timer_record_add(TimerRecord *record);
void timer_record_discard(TimerRecord *record);

/* Returns a copy, which is all zero if there is no such timer. */
TimerRecord timer_record_find(int id);
void timer_record_remove(int id);
void timer_record_set_overrun(int id, int overrun);

/* Whether any timer signals this Thread. */
bool timer_records_have_target(int tid);

/* Call when a Thread takes any signal, so that timer_getoverrun can answer. */
void timers_note_taken(const siginfo_t *info);

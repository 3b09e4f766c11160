/* POSIX timers that signal one thread, or count one thread's processor time. */
#pragma once

#include "shim/gate/call.h"

/* For the service: passes on the signals of the timers that have expired. */
void timers_relay(void);

/* Call when a Thread takes any signal, so that timer_getoverrun can answer. */
void timers_note_taken(const siginfo_t *info);

Handler sys_timer_create, sys_timer_settime, sys_timer_getoverrun, sys_timer_delete;

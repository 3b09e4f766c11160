/* POSIX timers that signal one thread, or count one thread's processor time. */
#pragma once

#include "shim/core/call/call.h"

/* For the service: passes on the signals of the timers that have expired. */
void timers_relay(void);

Handler sys_timer_create, sys_timer_settime, sys_timer_getoverrun, sys_timer_delete;

/* setitimer and alarm. */
Handler sys_set_process_timer;

/* At activation: notes the timers that the process has. Returns whether any counts its thread's
 * time. */
bool timers_survey(void);

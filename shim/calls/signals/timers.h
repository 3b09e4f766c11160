/* POSIX timers that signal one thread, or count one thread's processor time. */
#pragma once

#include "shim/core/call/call.h"

/* For the service: passes on the signals of the timers that have expired. */
void timers_relay(void);

Handler sys_timer_create, sys_timer_settime, sys_timer_getoverrun, sys_timer_delete;

/* The timers that the process made while it had one thread. */
typedef struct EarlyTimers {
    bool measure_thread, measure_and_signal_thread;
    bool is_last_aimed; /* While they are being read. */
} EarlyTimers;

EarlyTimers timers_survey(void);

/* runtime/mechanism/alarm.c and park_answer_alarm: three Gs start a timer each, and one may stop
 * its own. Two watchers answer the alarm, and sysmon may do so once out of turn. Every timer that
 * is due must fire, with no other help. */
#define TIMERS 3
#define FOREVER 9

byte now, when[TIMERS] = FOREVER; /* Each timer is on a P of its own. */
byte alarm = FOREVER, kernel_alarm = FOREVER;
bool is_locked;

inline alarm_cover(time) {
    if
    :: time < alarm ->
#ifndef BROKEN_cover_without_the_lock
       atomic { !is_locked -> is_locked = true }
#endif
       if
#ifdef BROKEN_cover_trusts_its_first_look
       :: true ->
#else
       :: time < alarm ->
#endif
          alarm = time;
          kernel_alarm = time
       :: else
       fi;
       is_locked = false
    :: else
    fi
}

active [TIMERS] proctype sleeper() {
    byte deadline = _pid + 1;
#ifdef BROKEN_cover_before_starting
    alarm_cover(deadline);
    when[_pid] = deadline;
#else
    when[_pid] = deadline;
    alarm_cover(deadline);
#endif
    if
    :: _pid == 0 -> when[_pid] = FOREVER
    :: true
    fi
}

#define EARLIER(a, b) (a < b -> a : b)

inline answer_alarm() {
#ifndef BROKEN_clear_after_reading_the_timers
    alarm = FOREVER;
#endif
    /* A timer that has fired is no concern of alarm_cover_all, so its two rounds are one here. */
    for (i : 0 .. TIMERS - 1) {
        d_step {
            when[i] = (when[i] <= now -> FOREVER : when[i]);
            earliest = EARLIER(earliest, when[i])
        }
    }
#ifdef BROKEN_clear_after_reading_the_timers
    alarm = FOREVER;
#endif
    alarm_cover(earliest);
    d_step { i = 0; earliest = FOREVER }
}

/* The edge goes to one of them, and setting the alarm again withdraws it. */
active [2] proctype watcher() {
    byte i, earliest = FOREVER;
    bool is_sysmon = _pid == TIMERS;
end:
    do
    :: if
       :: atomic { kernel_alarm <= now -> kernel_alarm = FOREVER }
       :: atomic { is_sysmon && alarm <= now -> is_sysmon = false; if :: true :: goto end fi }
       fi;
       answer_alarm()
    od
}

/* It may stop, and then every timer that is due must have fired. */
active proctype clock() {
    do
    :: atomic { now < TIMERS -> now++ }
    :: break
    od;
    timeout -> assert(when[0] > now && when[1] > now && when[2] > now)
}

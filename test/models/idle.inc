/* runtime/idle.c, find.c and ready.c, and the parts of sysmon.c and watch.c that back them up.
 *
 * Gs are only counted, and `next` counts as part of its queue. What happens under sched.lock is one
 * step. A G may ready another, start the one timer, enter a blocking call or stay on its P for
 * good. Whenever nothing can move, no G may be waiting, and no timer due, beside an idle P.
 *
 * With RECALL, Gs only make blocking calls, which may use up every M and which sysmon may cut. */
#define PS 2
#define MS 3
#define NONE 9
/* Values of poller_until, after 0. */
#define DEADLINE 1
#define FOREVER 2

byte queued[PS], global, idle_p_count = PS, spinning_count, poller_until;
bool is_idle[PS] = true, keeps[PS], invited[PS], has_long_run[PS];
byte p_of[MS] = NONE;
bool is_spinning[MS], is_listed[MS], note[MS];
byte started = 1, stayers, deeds = DEEDS, timer_on = NONE;
bool is_due, was_shelved, has_break, is_dormant, is_sysmon_asleep, is_roused;
bool has_absorbed, lacks_m, is_in_call[MS];

#define OFFERS(p) ((!keeps[p] || invited[p]) && queued[p])
#define EARLIEST (timer_on == NONE -> FOREVER : DEADLINE)
#define ME (_pid)
#define MINE p_of[ME]

inline pop_p(into) {
    if
    :: is_idle[0] -> into = 0; is_idle[0] = false; idle_p_count--
    :: is_idle[1] -> into = 1; is_idle[1] = false; idle_p_count--
    :: else -> into = NONE
    fi
}

inline push_p(which) { is_idle[which] = true; idle_p_count++ }

inline pop_m() {
    if
    :: is_listed[0] -> m = 0; is_listed[0] = false
    :: is_listed[1] -> m = 1; is_listed[1] = false
    :: is_listed[2] -> m = 2; is_listed[2] = false
    :: else -> m = NONE
    fi
}

inline sysmon_rouse() {
#if SYSMON && !defined(BROKEN_no_rousing)
    atomic { is_roused = is_roused || is_dormant; is_dormant = false }
#else
    skip
#endif
}

inline start_m(as_spinner) {
    if
    :: atomic { m != NONE -> p_of[m] = p; is_spinning[m] = as_spinner; note[m] = true }
    :: atomic {
           m == NONE && started < WORKERS ->
           p_of[started] = p; is_spinning[started] = as_spinner; started++
       }
    :: atomic { else -> global = global + queued[p]; queued[p] = 0; push_p(p); was_shelved = true }
       spinning_count = spinning_count - as_spinner;
       if
       :: poller_until -> has_break = true
       :: else -> lacks_m = RECALL
       fi
    fi;
    atomic { p = 0; m = 0 }
}

inline idle_wake_p() {
    if
    :: atomic { idle_p_count && !spinning_count -> spinning_count = 1 }
       atomic {
           pop_p(p);
           if
           :: p == NONE -> spinning_count--
           :: else -> pop_m()
           fi
       }
       if
       :: p != NONE -> start_m(true); sysmon_rouse()
       :: else -> p = 0
       fi
    :: else
    fi
}

inline idle_watch() {
    if
    :: poller_until > EARLIEST -> has_break = true
    :: !poller_until && timer_on != NONE -> idle_wake_p()
    :: else
    fi
}

inline idle_take_p() {
    atomic { pop_p(MINE) }
    if
    :: MINE != NONE -> sysmon_rouse()
    :: else
    fi
}

/* One queue at a time, as has_shared_work() || steal_is_possible() reads them. */
inline look_for_work() {
    saw_work = global;
    saw_work = saw_work || OFFERS(0);
    saw_work = saw_work || OFFERS(1)
}

inline idle_hand_off() {
    atomic {
        p = MINE; MINE = NONE; saw_work = queued[p] || global;
        if
        :: saw_work -> pop_m()
        :: else -> push_p(p); p = 0
        fi
    }
    if
    :: saw_work -> saw_work = false; start_m(false)
    :: else ->
       if
       :: OFFERS(0) || OFFERS(1) -> idle_wake_p()
       :: else -> idle_watch()
       fi
    fi
}

active [MS] proctype worker() {
    byte p, m;
    bool saw_work;
    ME < started;

search:
    if
    :: MINE == NONE -> goto recheck
    :: atomic { MINE != NONE && queued[MINE] -> queued[MINE]--; goto found }
    :: else
    fi;
    if
    :: atomic { global -> global--; goto found }
    :: else
    fi;
    /* steal_from_stalled takes even from a kept queue, and does not count as spinning. */
    if
    :: atomic { queued[1 - MINE] -> queued[1 - MINE]--; goto found }
    :: true
    fi;
    if
    :: atomic { timer_on != NONE && is_due -> timer_on = NONE; goto found }
    /* Two Gs come due at once, and share() runs between Gs. */
    :: atomic { timer_on != NONE && is_due -> timer_on = NONE; queued[MINE] = queued[MINE] + 2 }
       if
#if SYSMON || defined(BROKEN_backlog_wakes_nobody)
       :: true /* pace_is_backlog expects them to be brief. */
#endif
       :: idle_wake_p()
       fi;
       goto search
    :: else
    fi;
    if
    :: is_spinning[ME]
    :: !is_spinning[ME] && 2 * spinning_count < PS - idle_p_count ->
       atomic { is_spinning[ME] = true; spinning_count++ }
    :: else -> goto release
    fi;
    if
    :: atomic { OFFERS(1 - MINE) -> queued[1 - MINE]--; invited[1 - MINE] = false; goto found }
    :: else -> invited[1 - MINE] = false
    fi;

release:
    atomic {
        if
        :: global -> goto search
        :: else -> push_p(MINE); MINE = NONE
        fi
    }

recheck:
#ifdef BROKEN_look_before_leaving_the_spinners
    look_for_work();
#endif
    atomic { spinning_count = spinning_count - is_spinning[ME]; is_spinning[ME] = false }
#ifndef BROKEN_look_before_leaving_the_spinners
    look_for_work();
#endif
    if
    :: saw_work ->
       saw_work = false;
       idle_take_p();
       if
       :: atomic { MINE != NONE -> is_spinning[ME] = true; spinning_count++; goto search }
       :: else
       fi
    :: else
    fi;

    if
    :: idle_p_count ->
       if
       :: atomic { !poller_until -> poller_until = FOREVER }
          p = EARLIEST;
          atomic { poller_until = p; p = 0 }
          atomic { has_break || (poller_until == DEADLINE && is_due) -> has_break = false }
          poller_until = 0;
          idle_take_p();
          if
          :: MINE != NONE -> goto search
          :: else
          fi
       :: atomic { else -> p = poller_until }
#ifndef BROKEN_poller_not_told_of_a_timer
          has_break = has_break || p > EARLIEST;
#endif
          p = 0
       fi
    :: else
    fi;

    atomic {
        if
        :: idle_p_count && (global || !poller_until) -> goto recheck
        :: else -> is_listed[ME] = true
        fi
    }
    atomic { note[ME] -> note[ME] = false; goto search }

found:
    if
    :: atomic { is_spinning[ME] -> is_spinning[ME] = false; spinning_count--; p = spinning_count }
#ifndef BROKEN_last_spinner_wakes_nobody
       if
       :: p == 0 ->
          look_for_work();
          if
          :: saw_work -> saw_work = false; idle_wake_p()
          :: else
          fi
       :: else
       fi;
#endif
       p = 0
    :: else
    fi;

    do
#if RECALL
    :: atomic { deeds -> deeds-- }
       idle_hand_off();
       is_in_call[ME] = true;
       !is_in_call[ME];
       idle_take_p();
       if
       :: MINE == NONE -> global++; idle_wake_p()
       :: else
       fi;
       goto search
#else
    :: atomic { deeds -> deeds--; queued[MINE]++ }
       if
#if SYSMON
       :: keeps[MINE] = true
#endif
       :: keeps[MINE] = false; idle_wake_p()
       fi
    :: atomic { deeds && timer_on == NONE && !is_due -> deeds--; timer_on = MINE; goto search }
    :: atomic { deeds && started - stayers > 1 -> deeds--; stayers++ }
       idle_hand_off();
       false
    :: atomic { stayers + 1 < WORKERS -> stayers++; has_long_run[MINE] = true }
       false
#if SYSMON
    /* Two Gs that wake each other for ever: the P serves itself, but never searches. */
    :: atomic { stayers + 1 < WORKERS -> stayers++ }
       do
       :: atomic { queued[MINE] -> queued[MINE]-- }
       :: atomic { timer_on == MINE && is_due -> timer_on = NONE }
       od
    /* pace.c's absorb takes the other P's Gs, wakes nobody, and keeps them. */
    :: atomic {
           !has_absorbed && queued[1 - MINE] ->
           has_absorbed = true; queued[1 - MINE]--; queued[MINE]++; keeps[MINE] = true
       }
#endif
#endif
    :: goto search
    od
}

/* The first Gs come from a thread without a P. */
active proctype outsider() {
    byte p, m;
    global = global + 2 + RECALL;
    idle_wake_p()
}

active proctype clock() {
    timer_on != NONE -> is_due = true
}

#if SYSMON
active proctype dormancy() {
    is_dormant = true;
    if
    :: atomic { idle_p_count == PS && !global && poller_until -> is_sysmon_asleep = true }
       atomic { is_roused -> is_sysmon_asleep = false }
    :: else
    fi;
    atomic { is_dormant = false; is_roused = false }
}
#endif

/* Only sysmon can make up for a missing M, or see to a timer while an M never searches. */
#define WORK_WAITS ((global || queued[0] || queued[1]) && (SYSMON || !was_shelved))
#define TIMER_WAITS (timer_on != NONE && (SYSMON || !(stayers || was_shelved)))
#ifdef BROKEN_sysmon_ignores_timers_of_idle_ps
#define IS_TIMER_OVERDUE false
#else
#define IS_TIMER_OVERDUE (timer_on != NONE)
#endif

/* Sysmon looks only when all else has stopped, so nothing depends on when it does. */
active proctype sysmon() {
    byte p, m, looks;
next_look:
    do
    :: timeout && idle_p_count && (WORK_WAITS || TIMER_WAITS) ->
       atomic { assert(SYSMON && !is_sysmon_asleep && looks <= 2 * DEEDS + 1); looks++ }
#if SYSMON
#ifndef BROKEN_no_recall
       if
       :: atomic { lacks_m -> lacks_m = false }
          if
          :: is_in_call[0] -> is_in_call[0] = false
          :: is_in_call[1] -> is_in_call[1] = false
          :: else
          fi;
          goto next_look
       :: else
       fi;
#endif
       if
#ifndef BROKEN_no_invitation
       :: atomic { queued[0] -> keeps[0] = false; invited[0] = true }; idle_wake_p()
       :: atomic { queued[1] -> keeps[1] = false; invited[1] = true }; idle_wake_p()
#endif
       :: else
       fi;
       if
       :: global -> idle_wake_p()
       :: !global && (has_long_run[0] || has_long_run[1] || idle_p_count == PS ||
                      IS_TIMER_OVERDUE) -> idle_watch()
       :: else
       fi
#endif
    od
}

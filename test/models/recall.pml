/* At the limit of Ms: watch_shared, call_recall_m, do_without_m and take_heavy. There are two Ms,
 * and no more can be made. Each has a G that waits for a third G: in a call, by spinning, or by
 * switching for ever with Gs of its own. The third is queued or heavy, or has an event. It must
 * get to run.
 *
 * Ps are taken to be plenty. Time passes only once nothing else can move, and then sysmon looks; it
 * may also look once at any other moment. idle.inc shows that it does tick or doze. */
#define MS 2
#define AWAITED MS
#define TICKS 8
mtype = { FIRM_CALL, CUTTABLE_CALL, SPINS, SWITCHES }

mtype waits_by[MS];
chan shared = [MS + 1] of { byte };
chan heavy = [MS + 1] of { byte };
bool has_event, has_timer[MS], has_lacked_m, has_run;
bool may_cut[MS], is_spinning[MS], is_watching[MS], is_kicked[MS], is_turn_over[MS];

#define ME (_pid - 1)
#define IS_WATCHED (is_watching[0] || is_watching[1])

inline poll() { if :: has_event -> has_event = false; shared!AWAITED :: else fi }

#ifdef BROKEN_heavy_g_needs_an_idle_m
#define TAKES_HEAVY false
#else
#define TAKES_HEAVY (has_lacked_m && len(heavy))
#endif

proctype worker() {
    byte g = ME;
execute:
    if
    :: g == AWAITED -> has_run = true; goto end
    :: else
    fi;
    if
    :: waits_by[g] == FIRM_CALL -> goto end
    :: waits_by[g] == CUTTABLE_CALL ->
       may_cut[ME] = true;
       is_kicked[ME] = false; /* A kick that comes before the system call does nothing. */
end_in_call:
       atomic { is_kicked[ME] -> is_kicked[ME] = false; may_cut[ME] = false; has_timer[g] = true }
    :: waits_by[g] == SPINS ->
       is_spinning[ME] = true;
end_spinning:
       atomic { !is_spinning[ME] -> heavy!g; goto search }
    :: waits_by[g] == SWITCHES ->
       is_turn_over[ME] = false;
end_switching:
       atomic { is_turn_over[ME] -> shared!g }
    fi;
    if /* begin_turn */
    :: atomic { TAKES_HEAVY -> heavy?g; goto execute }
    :: else
    fi;
search:
    if
    :: atomic { shared?g; goto execute }
    :: atomic { !len(shared) && len(heavy) -> heavy?g; goto execute }
    :: atomic { !len(shared) && !len(heavy) -> is_watching[ME] = true }
    fi;
    is_kicked[ME] = false;
end_watching:
    atomic { is_kicked[ME] || has_event -> is_kicked[ME] = false; is_watching[ME] = false; poll() }
    goto search;
end:
    false
}

#ifdef BROKEN_only_calls_are_recalled
#define IS_RECALLABLE(m) may_cut[m]
#else
#define IS_RECALLABLE(m) (may_cut[m] || is_spinning[m])
#endif

inline call_recall_m() {
    m = (IS_RECALLABLE(1 - last) -> 1 - last : last);
    if
    :: IS_RECALLABLE(m) -> is_kicked[m] = may_cut[m]; is_spinning[m] = false; last = m
    :: else
    fi
}

inline look() {
    if
    :: has_lacked_m ->
       has_lacked_m = false;
#ifndef BROKEN_sysmon_never_polls
       if :: !IS_WATCHED -> poll() :: else fi;
#endif
#ifndef BROKEN_no_recall
       call_recall_m()
#endif
    :: else
    fi;
    for (m : 0 .. MS - 1) {
        is_turn_over[m] = true;
        if :: has_timer[m] -> has_timer[m] = false; shared!m :: else fi
    }
    if /* do_without_m */
    :: !IS_WATCHED -> has_lacked_m = true
    :: IS_WATCHED && (len(shared) || len(heavy)) ->
       for (m : 0 .. MS - 1) { is_kicked[m] = is_kicked[m] || is_watching[m] }
    :: else
    fi
}

active proctype sysmon() {
    byte m, last, ticks;
    bool has_looked_early;
    atomic {
        /* With every M in a call that cannot be cut, nothing can be done. */
        for (m : 0 .. MS - 1) {
            if
            :: m == 0 -> waits_by[m] = FIRM_CALL
            :: waits_by[m] = CUTTABLE_CALL
            :: waits_by[m] = SPINS
            :: waits_by[m] = SWITCHES
            fi;
            run worker()
        }
        if :: shared!AWAITED :: heavy!AWAITED :: has_event = true fi
    }
    do
    :: has_run -> break
    :: atomic { !has_looked_early -> has_looked_early = true; if :: look() :: true fi }
    :: atomic { timeout -> ticks++; assert(ticks < TICKS); look() }
    od
}

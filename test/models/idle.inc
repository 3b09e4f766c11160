/* runtime/sched: idle.c, rest.c, find.c, ready.c, steal.c and sysmon's winding down. Once nothing can move,
 * sysmon has stopped ticking. Then no G may be queued, unless it is heavy and sysmon dozes, and an
 * M must be watching for any descriptor or timer. A G may run, or wait in the kernel, for good.
 *
 * Gs are only counted, and `next` counts as part of its queue. Every prediction of the policy is a
 * free choice. An M that could be made counts as idle. What happens under a group's lock is one step,
 * and procs.pml shows that a P changes hands as if in one.
 *
 * The includer sets the numbers of PS and MS, the DEEDS that Gs may do in all, and which of BRISK,
 * CALLS, OUTSIDE and EVENTS those include. */
#define NONE 9
#define DORMANT 0
#define DOZING 1
#define TICKING 2
#define MAX_WATCHERS 2
#define ROOM 1 /* For Gs outside the Ps. */

byte queued[PS], shared, light, heavy;
bool is_idle[PS], is_claimed[PS], is_brisk[PS];
byte idle_p_count, spinning_count, starting_count, outside_count, watcher_count;
byte given_p[MS] = NONE;
bool is_asleep[MS] = true, is_given_spinning[MS];
byte alertness = TICKING, step, deeds = DEEDS;
bool is_strict, is_armed;

#define ME (_pid - 3)
#define HAS_IDLE_M (is_asleep[0] || is_asleep[1] || is_asleep[MS - 1])
#define IDLE_M (is_asleep[0] -> 0 : (is_asleep[1] -> 1 : MS - 1))
#define HAS_SHARED_WORK (shared || light || (heavy && is_strict))
#define HAS_ROOM (!is_strict && outside_count < ROOM)
/* There may be less room for heavy Gs than for light ones. */
#define MAY_GO_OUTSIDE (HAS_ROOM && (light || heavy))
#define MUST_GO_OUTSIDE (HAS_ROOM && light)
#define IS_OVERFULL (outside_count > (is_strict -> 0 : ROOM))
#define IS_UNWATCHED (!watcher_count && is_armed)
#ifdef BROKEN_next_is_kept_without_sysmon
#define MAY_KEEP(p) true
#else
#define MAY_KEEP(p) (is_brisk[p] || alertness == TICKING)
#endif

/* A worker is one atomic sequence, which a rendezvous interrupts. So others move only at these. */
chan pauses = [0] of { bit };
inline pause() { pauses!0 }
active proctype pauser() { end: do :: pauses?_ od }

inline sysmon_rouse() { alertness = TICKING; step = 0 }
inline rouse_if(condition) { if :: condition -> sysmon_rouse() :: else fi }
inline keep_dozing_if(condition) { rouse_if(condition && alertness == DORMANT) }

inline idle_p_push(p) { is_idle[p] = true; is_claimed[p] = false; idle_p_count++ }
inline idle_p_pop(p) {
    p = (is_idle[0] -> 0 : PS - 1); is_idle[p] = false; is_claimed[p] = true; idle_p_count--
}

/* These three leave `p` at 0. */
inline idle_m_pop() { p = IDLE_M; is_asleep[p] = false; p = 0 }
inline start_m(as_spinner) {
    given_p[IDLE_M] = p; is_given_spinning[IDLE_M] = as_spinner; idle_m_pop()
}
inline shelve() { shared = shared + queued[p]; queued[p] = 0; idle_p_push(p); p = 0 }

inline idle_wake_spinner() {
    pause();
    is_coming = spinning_count > 0;
    if
    :: !spinning_count && idle_p_count ->
       spinning_count = 1;
       pause();
       is_coming = idle_p_count > 0;
       if
       :: idle_p_count && HAS_IDLE_M -> idle_p_pop(p); start_m(true)
       :: else ->
          spinning_count--;
#ifndef BROKEN_missing_spinner_is_not_made_up_for
          sysmon_rouse()
#endif
       fi
    :: else
    fi
}

inline idle_wake_p() { idle_wake_spinner(); rouse_if(!is_coming); is_coming = false }

inline idle_start_m() {
    if
    :: starting_count -> is_coming = true
    :: (!starting_count || light) && HAS_IDLE_M -> is_coming = true; starting_count++; idle_m_pop()
    :: !starting_count && !HAS_IDLE_M -> sysmon_rouse()
    fi
}

inline idle_fill_outside() {
    pause();
    if
    :: MAY_GO_OUTSIDE -> pause(); idle_start_m()
    :: !MUST_GO_OUTSIDE || outside_count /* It may leave the making of an M to sysmon. */
    fi
}

inline look_at(victim) {
    if
    :: !has_work ->
       pause();
       if :: has_work = queued[victim] > 0 :: queued[victim] && MAY_KEEP(victim) fi
    :: else
    fi
}

inline steal_is_possible() {
    look_at(0);
#if PS > 1
    look_at(1)
#endif
}

inline has_work_for_p() { pause(); has_work = HAS_SHARED_WORK; steal_is_possible() }
inline wake_p_if_work() { if :: has_work -> has_work = false; idle_wake_p() :: else fi }

/* One or two Gs have been woken: `quick` counts the light ones, and `plain` the others. */
inline wake_gs() {
    deeds--;
    if
    :: plain = 1
    :: plain = 2
#if OUTSIDE
    :: quick = 1
    :: quick = 2
    :: quick = 1; plain = 1
#endif
    fi
}

inline take_shared(queue) {
    queue--;
#ifndef BROKEN_shared_g_leaves_nobody_watching
    rouse_if(IS_UNWATCHED)
#endif
}

inline set_claim(value) { if :: mine != NONE -> is_claimed[mine] = value :: else fi }

inline end_run() {
    is_running = false; is_fast = mine != NONE; set_claim(true);
    outside_count = outside_count - (mine == NONE)
}

/* `is_fast`: it is in find_runnable's first try, which does not pass through found(). */
proctype worker(byte mine) {
    byte p, plain, quick;
    bool is_running = mine != NONE, is_spinning, is_fast, must_not_watch;
    bool is_coming, has_work, is_served, must_wait;
    atomic {
        if
        :: is_running -> goto running
        :: else
        fi;
end_asleep:
        !is_asleep[ME];
        mine = given_p[ME]; is_spinning = is_given_spinning[ME];
        given_p[ME] = NONE; is_given_spinning[ME] = false;
        starting_count = starting_count - (mine == NONE);

search:
        if
        :: mine == NONE -> goto idle
        :: else -> must_not_watch = false; pause()
        fi;
        if
        :: !is_fast && is_armed && deeds -> wake_gs(); goto ready /* It polls. */
        :: shared -> /* admit_shared */
           plain = (shared / PS < shared -> shared / PS + 1 : shared);
           has_work = shared >= PS; shared = shared - plain;
           pause();
           queued[mine] = queued[mine] + plain; plain = 0;
           wake_p_if_work();
           pause()
        :: true
        fi;
#if OUTSIDE
        if
        :: light -> take_shared(light); goto found
        :: !light || (is_fast && is_brisk[mine]) -> pause()
        fi;
#endif
        if
        :: heavy -> take_shared(heavy); goto found
        :: queued[mine] -> queued[mine]--; goto found
        :: !queued[mine] && is_fast -> is_fast = false; goto search
        :: !queued[mine] && !is_fast
        fi;
#if PS > 1
        if
        :: spinning_count = spinning_count + !is_spinning; is_spinning = true;
           pause();
           if
           :: queued[1 - mine] ->
              plain = (queued[1 - mine] + 1) / 2; queued[1 - mine] = queued[1 - mine] - plain;
              if :: plain > 1 -> pause() :: else fi;
              queued[mine] = plain - 1; plain = 0;
              goto found
           :: true
           fi
        :: !is_spinning -> pause()
        fi;
#else
        pause();
#endif
        if /* release_p */
        :: HAS_SHARED_WORK -> goto search
        :: else -> idle_p_push(mine); mine = NONE
        fi;

idle: /* take_p_for_work */
#ifdef BROKEN_look_before_leaving_the_spinners
        has_work_for_p();
#endif
        if
        :: is_spinning -> pause(); is_spinning = false; spinning_count--; must_wait = true
        :: else
        fi;
#ifndef BROKEN_look_before_leaving_the_spinners
        has_work_for_p();
#endif
        if
        :: has_work ->
           has_work = false;
           pause();
           if
           :: idle_p_count ->
              idle_p_pop(mine); must_wait = false;
              pause();
              is_spinning = true; spinning_count++;
              goto search
           :: else ->
#ifndef BROKEN_spinner_gives_up_in_silence
              rouse_if(must_wait)
#endif
           fi
        :: else
        fi;
        must_wait = false;

#if OUTSIDE
        pause(); /* take_for_outside */
        if
        :: MAY_GO_OUTSIDE ->
           heavy = heavy - !light; light = light - (light > 0); outside_count++;
           has_work = true; must_not_watch = false;
           idle_fill_outside()
        :: !MUST_GO_OUTSIDE
        fi;
#ifndef BROKEN_room_runs_out_in_silence
        rouse_if(!is_coming && light);
#endif
        if
        :: has_work -> has_work = false; is_coming = false; goto found
        :: else
        fi;
#endif

        pause();
        if
#if EVENTS
        :: !must_not_watch && watcher_count < MAX_WATCHERS ->
           watcher_count++;
           pause();
           if
           :: goto end_for_good
           :: watcher_count--; goto idle
           :: is_armed && deeds ->
              watcher_count--; wake_gs();
              pause();
              if
              :: idle_p_count -> idle_p_pop(mine)
              :: else -> must_not_watch = shared > 0
              fi;
              goto ready
           fi
#endif
        :: must_not_watch = false; /* sleep_until_needed */
           if
           :: (idle_p_count && HAS_SHARED_WORK) || MUST_GO_OUTSIDE -> goto idle
           :: else -> is_asleep[ME] = true
           fi;
#if EVENTS && !defined(BROKEN_sleeper_leaves_nobody_watching)
           pause();
           rouse_if(IS_UNWATCHED);
#endif
           goto end_asleep
        fi;

found:
        if
        :: is_spinning ->
           pause();
           is_spinning = false; spinning_count--;
#ifndef BROKEN_last_spinner_wakes_nobody
           if
           :: !spinning_count -> has_work_for_p(); wake_p_if_work()
           :: else
           fi
#endif
        :: else
        fi;
#if EVENTS && !defined(BROKEN_runner_leaves_nobody_watching)
        if
        :: !is_fast -> pause(); rouse_if(IS_UNWATCHED)
        :: else
        fi;
#endif
        is_fast = false;
        if /* execute */
        :: mine != NONE ->
           pause();
#ifndef BROKEN_m_is_trusted_to_run_what_it_queued
           if
           :: !is_brisk[mine] && queued[mine] && alertness != TICKING -> idle_wake_p()
           :: else
           fi;
#endif
           is_claimed[mine] = false
        :: else
        fi;
        is_running = true;

running:
        pause();
        if
        :: goto end_for_good
        :: end_run(); goto search
        :: deeds -> wake_gs(); set_claim(true); goto ready
        :: deeds -> end_run(); wake_gs(); goto ready /* Its M wakes them, as it leaves. */
#if EVENTS
        :: !is_armed -> is_armed = true; end_run(); goto search
#endif
#if BRISK
        :: deeds && mine != NONE && !is_brisk[mine] ->
           deeds--; is_brisk[mine] = true;
#ifndef BROKEN_brisk_without_sysmon
           pause();
           sysmon_rouse();
#endif
           goto running
#endif
#if OUTSIDE
        :: deeds -> /* It is preempted after a long run. */
           deeds--; end_run();
           pause();
           heavy++;
           if
           :: is_strict -> idle_wake_spinner(); is_coming = false
           :: else
           fi;
#ifndef BROKEN_heavy_g_without_a_doze
           pause();
           keep_dozing_if(true);
#endif
           goto search
        :: deeds && mine == NONE -> /* Its park returns at once. */
           deeds--; outside_count--;
           pause();
           goto go_outside
        :: deeds && mine != NONE && alertness == TICKING -> /* Its P is taken. */
           deeds--; outside_count++; is_claimed[mine] = true;
           goto hand_off
#endif
#if CALLS
        :: deeds && mine != NONE ->
           deeds--; is_running = false; is_claimed[mine] = true;
           goto hand_off
        :: deeds && mine == NONE ->
           deeds--; end_run(); idle_fill_outside(); is_coming = false;
           goto in_call
#endif
        fi;

#if CALLS || OUTSIDE
hand_off:
        p = mine; mine = NONE;
        pause();
        if
        :: (queued[p] || HAS_SHARED_WORK) && HAS_IDLE_M -> start_m(false)
        :: (queued[p] || HAS_SHARED_WORK) && !HAS_IDLE_M -> shelve(); sysmon_rouse()
        :: else ->
           shelve();
           steal_is_possible();
#if EVENTS
           if
           :: !has_work && IS_UNWATCHED -> pause(); idle_start_m(); is_coming = false
           :: else
           fi;
#endif
           wake_p_if_work()
        fi;
        if
        :: is_running -> goto running
        :: else
        fi;
in_call:
        pause();
        if
        :: goto end_for_good
        :: idle_p_count -> idle_p_pop(mine); set_claim(false); is_running = true; goto running
        :: !idle_p_count && is_strict -> plain = 1; goto ready
        :: !idle_p_count && !is_strict -> is_running = true; pause()
        fi;
go_outside:
        outside_count++;
#ifndef BROKEN_too_many_go_outside_unseen
        keep_dozing_if(IS_OVERFULL);
#endif
        goto running;
#endif

ready:
        pause();
        if
        :: mine == NONE ->
           shared = shared + plain; has_work = plain > 0; plain = 0;
           wake_p_if_work();
           is_served = quick && !is_running && HAS_ROOM
        :: mine != NONE && is_brisk[mine] ->
           pause();
           queued[mine] = queued[mine] + plain + quick; plain = 0; quick = 0;
           if :: is_brisk[mine] = false :: true fi; /* Its window may close. */
           set_claim(!is_running)
        :: mine != NONE && !is_brisk[mine] ->
           queued[mine] = queued[mine] + plain; must_wait = plain && is_running;
           if :: has_work = plain > 0 :: plain fi;
           if :: is_served = quick > 0 :: quick && is_running fi;
           plain = 0;
           set_claim(!is_running)
        fi;
#if OUTSIDE
        if
        :: quick -> /* ready_light */
           pause();
           light = light + quick; quick = 0;
           idle_wake_spinner();
           is_coming = is_coming && idle_p_count;
           if
           :: !is_coming && !is_served -> idle_fill_outside()
           :: else
           fi;
#ifdef BROKEN_one_m_serves_every_light_g
           rouse_if(!is_coming && (!is_served || is_running));
#else
           rouse_if(!is_coming && (!is_served || is_running || light > 1));
#endif
           is_coming = false; is_served = false
        :: else
        fi;
#endif
#ifndef BROKEN_waker_trusts_a_dormant_sysmon
        if
        :: must_wait && !has_work -> must_wait = false; pause(); has_work = alertness != TICKING
        :: else
        fi;
#endif
        must_wait = false;
        wake_p_if_work();
        if
        :: is_running -> goto running
        :: else -> goto search
        fi;
end_for_good:
        false
    }
}

/* watch_alertness_needed, one `step` at a time. A sysmon that is roused will start again. */
#define STEPS (3 * PS + 3)
#define OF(first, second, third) (step % 3 == 0 -> first : (step % 3 == 1 -> second : third))
#if defined(BROKEN_sysmon_reads_is_brisk_last)
#define REASON_OF(p) OF(is_claimed[p], queued[p], is_brisk[p])
#elif defined(BROKEN_sysmon_ignores_a_claimed_p)
#define REASON_OF(p) OF(is_brisk[p], false, queued[p])
#else
#define REASON_OF(p) OF(is_brisk[p], is_claimed[p], queued[p])
#endif
#define SHARED_REASON \
    OF(shared || light, IS_UNWATCHED, alertness == DORMANT && (heavy || IS_OVERFULL))
#define IS_LEFT_OUT (step < 3 * PS -> OF(!BRISK, false, false) : OF(false, !EVENTS, !OUTSIDE))

inline pass_over() { do :: step < STEPS && IS_LEFT_OUT -> step++ :: else -> break od }

active proctype sysmon() {
    byte p;
    bool is_coming;
    do
    :: atomic {
           alertness == TICKING ->
           if
           :: is_brisk[0] -> is_brisk[0] = false
           :: is_brisk[PS - 1] -> is_brisk[PS - 1] = false
           :: IS_UNWATCHED -> idle_start_m(); is_coming = false
           :: alertness = DORMANT; pass_over()
           :: heavy || IS_OVERFULL -> alertness = DOZING; pass_over()
           fi
       }
    :: d_step {
           alertness != TICKING && step < STEPS ->
           if
           :: (step < 3 * PS -> REASON_OF(step / 3) : SHARED_REASON) -> sysmon_rouse()
           :: else -> step++; pass_over()
           fi
       }
    :: timeout ->
       assert(!queued[0] && !queued[PS - 1] && !shared && !light);
       assert(alertness == DOZING || (!heavy && !IS_OVERFULL));
       assert(!IS_UNWATCHED);
       break
    od
}

/* The first P runs a G, and any other may. This then plays a G that parks on its home. */
init {
    byte m;
    atomic {
        if :: is_strict = OUTSIDE :: true fi;
        for (m : 0 .. PS - 1) { if :: is_asleep[m] = false :: m -> idle_p_push(m) fi }
        for (m : 0 .. MS - 1) { run worker((is_asleep[m] -> NONE : m)) }
    }
end:
    atomic {
        EVENTS && !is_armed ->
        if
        :: is_armed = true;
#ifndef BROKEN_home_leaves_nobody_watching
           rouse_if(IS_UNWATCHED)
#endif
        :: true
        fi
    }
}

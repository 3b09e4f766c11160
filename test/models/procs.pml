/* runtime/mechanism/procs.c, with sched/call.c and switch.c: two Ms share one P. Their Gs wake
 * others, switch and make calls, while sysmon takes the P and changes its view of an M outside.
 * The P must always have one holder. A G that runs without it must be counted, and no other. */
#define NONE 9
#define NOT_OUTSIDE 0
#define RUNNING 1
#define STALLED 2

byte claimant = NONE, outside[2];
byte users; /* Those who think that they own the P outright. */
bool is_idle = true, is_locked, has_p[2], in_call[2];

#define ME _pid
#ifdef BROKEN_claimant_names_no_m
#define NAMES(m) (claimant != NONE)
#else
#define NAMES(m) (claimant == m)
#endif

/* Sysmon's hold of a group's lock is taken apart. An M's is one step. */
inline lock() { is_locked = true }
inline unlock() { is_locked = false }

inline p_note_loss() { atomic { !is_locked -> has_p[ME] = false } }

inline p_claim() {
    if
#ifdef BROKEN_claim_is_not_a_swap
    :: has_p[ME] && NAMES(ME) -> atomic { claimant = NONE; users++ }
#else
    :: atomic { has_p[ME] && NAMES(ME) -> claimant = NONE; users++ }
#endif
    :: has_p[ME] && !NAMES(ME) -> p_note_loss()
    :: !has_p[ME]
    fi
}

inline p_unclaim() { atomic { if :: has_p[ME] -> claimant = ME; users-- :: else fi } }

inline p_take_idle() {
    if
    :: atomic {
           !is_locked && is_idle ->
           is_idle = false; users++; has_p[ME] = true;
#ifndef BROKEN_m_with_a_p_stays_outside
           outside[ME] = NOT_OUTSIDE
#endif
       }
    :: !is_idle
    fi
}

inline release_p() { atomic { !is_locked -> is_idle = true; users--; has_p[ME] = false } }
inline outside_enter() { atomic { !is_locked -> outside[ME] = RUNNING } }
inline outside_leave() { atomic { !is_locked -> outside[ME] = NOT_OUTSIDE } }

inline sched_end_run() {
    p_claim();
    if
#ifdef BROKEN_leave_looks_without_the_lock
    :: !has_p[ME] && outside[ME] -> outside_leave()
#else
    :: !has_p[ME] -> outside_leave()
#endif
    :: else
    fi
}

inline call_leave() {
#ifndef BROKEN_look_before_leaving_the_call
    in_call[ME] = false;
#endif
    if
    :: has_p[ME] && NAMES(ME)
    :: else ->
       if :: has_p[ME] -> p_note_loss() :: else fi;
       if
       :: outside[ME] == RUNNING
       :: true -> /* It may be strict. */
          p_take_idle();
          if :: has_p[ME] -> p_unclaim() :: else -> outside_enter() fi
       fi
    fi;
#ifdef BROKEN_look_before_leaving_the_call
    in_call[ME] = false
#endif
}

active [2] proctype worker() {
search:
    if
    :: has_p[ME] -> release_p()
    :: !has_p[ME] -> p_take_idle()
    :: true
    fi;
    assert(!outside[ME]);
    if :: !has_p[ME] -> outside_enter() :: else fi;
    p_unclaim();
    do /* Sysmon files the M before it drops the lock. */
    :: assert((claimant == ME -> !outside[ME] : outside[ME] || is_locked))
    :: p_claim(); p_unclaim()
    :: sched_end_run(); goto search
    :: in_call[ME] = true; call_leave()
    :: sched_end_run(); /* give_up_p */
       if :: has_p[ME] -> release_p() :: else fi;
       in_call[ME] = true;
       assert(!outside[ME]);
       call_leave()
    od
}

inline uncount_if_in_call() {
#ifdef BROKEN_look_before_uncounting
    if :: in_call[m] -> outside[m] = NOT_OUTSIDE :: else -> outside[m] = RUNNING fi
#else
    outside[m] = NOT_OUTSIDE;
    if :: !in_call[m] -> outside[m] = RUNNING :: else fi
#endif
}

inline file_m() {
    if
    :: outside[m] = RUNNING
    :: outside[m] = STALLED
    :: uncount_if_in_call()
    fi
}

/* Whatever it saw of an M before it took the lock may be stale, and so is a free choice. It also
 * stands for a waker that takes a P for a light G. */
active proctype sysmon() {
    bit m;
    do
    :: lock();
       if :: m = 0 :: m = 1 fi;
       if
       :: atomic { claimant == m -> claimant = NONE; users++ } /* p_take_from */
          file_m();
          unlock();
          atomic { is_idle = true; users-- }
#ifdef BROKEN_reclassify_trusts_its_sighting
       :: file_m(); unlock()
#else
       :: outside[m] -> file_m(); unlock()
#endif
       :: unlock()
       fi
    od
}

active proctype monitor() {
end:
    atomic { is_idle + (claimant != NONE) + users != 1 -> assert(false) }
}

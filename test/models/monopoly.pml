/* runtime/mechanism/monopoly.c: an unlocked swap never overlaps another M's use of the word. */
#define NONE 0
#define OFFERED 1
#define ENDING 2
#define AREA(m) (3 + m)

byte state = NONE;
byte census;   /* Bit m: that M is awake. */
byte swapping; /* Bit m: it has checked the state, and the kernel has not aborted its swap. */

active [3] proctype machine() {
    byte m = _pid, seen;
asleep:
#ifdef BROKEN_look_before_joining
    seen = state;
    census = census | 1 << m;
#else
    census = census | 1 << m;
    seen = state;
#endif
    if
    :: seen != NONE && seen != AREA(m) ->
       atomic { seen = state; state = (state <= OFFERED -> NONE : ENDING) }
       if
#ifdef BROKEN_only_the_first_makes_a_barrier
       :: seen > ENDING ->
#else
       :: seen > OFFERED ->
#endif
#ifndef BROKEN_no_barrier
          swapping = 0;
#endif
          state = NONE
       :: else
       fi
    :: else
    fi;
    do
    :: atomic { state > ENDING -> assert(state == AREA(m)); swapping = swapping | 1 << m }
       swapping = swapping & ~(1 << m)
    :: assert(!swapping) /* A locked instruction. */
    :: atomic { census = census & ~(1 << m); seen = 0; goto asleep }
    od
}

active proctype sysmon() {
    byte awake;
    do
    :: atomic { state == NONE -> state = OFFERED }
       awake = census;
       atomic {
           if
#ifdef BROKEN_grant_after_the_offer_is_withdrawn
           :: true ->
#else
           :: state == OFFERED ->
#endif
              state = (awake == 1 -> AREA(0) : (awake == 2 -> AREA(1) : (awake == 4 -> AREA(2) : NONE)))
           :: else
           fi;
           awake = 0
       }
    od
}

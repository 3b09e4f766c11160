/* runtime/call.c, watch.c and the gate: sysmon takes the P from an M that seems stuck in the
 * program. Any step may take long enough to seem so. An M must never use a P that was taken. */
mtype = { SETTLED, WARNED, EVICTED }

mtype eviction = SETTLED;
bool in_program = true, must_preempt, is_kick_pending, has_p = true;
bit switches;

inline call_check_in() {
    atomic {
        has_p = has_p || eviction == EVICTED; /* find_p */
        eviction = SETTLED
    }
}

active proctype worker() {
program:
    if
    :: atomic { is_kick_pending -> is_kick_pending = false; in_program = false }
       call_check_in()
    :: !is_kick_pending && must_preempt -> in_program = false; call_check_in() /* The call traps. */
    :: !is_kick_pending && !must_preempt ->
       /* A signal that lands before the gate is entered sends the G back to the program. */
       atomic {
           if
           :: is_kick_pending -> goto program
           :: else -> in_program = false
           fi
       }
    fi;
    assert(has_p);
    is_kick_pending = false; /* In weft, the handler only returns. */

leave:
    in_program = true;
    if
    :: !must_preempt -> goto program
    :: else -> atomic { in_program = false; is_kick_pending = false }
    fi;
#ifndef BROKEN_barred_exit_does_not_check_in
    call_check_in();
#endif
    must_preempt = false;
    atomic { assert(has_p); switches = !switches }
    goto leave
}

active proctype sysmon() {
    bit seen;
    do
    :: seen = switches;
       if
       :: must_preempt ->
          if
          :: in_program ->
             if
             :: switches == seen ->
#ifdef BROKEN_evict_without_a_warning
                atomic { eviction = EVICTED; has_p = false }
#else
                if
                :: atomic { eviction == WARNED -> eviction = EVICTED; has_p = false }
                :: else
                fi
#endif
             :: else
             fi
          :: else
          fi
       :: eviction = (eviction == SETTLED -> WARNED : eviction);
          must_preempt = true;
          is_kick_pending = true
       fi
    od
}

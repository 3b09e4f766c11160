/* runtime/sched/netpoll.c and shim/calls/io/blocking.c: two readers, exclusive or not, wait on one
 * descriptor, while two messages arrive and the descriptor may be closed. If the includer sets
 * DIRECT, the first waits directly. Everybody must finish, and no try may use the number after its
 * close.
 *
 * await_try's patience is taken to run out only on an ordinary try that is blocked in the kernel. A
 * try is one system call: the model leaves out that the gate repeats a blocking one that a kick has
 * cut short. */
#define WAITS 2
#define NONE 9
#define IS_DIRECT (DIRECT && _pid == 0)

/* Desc 0 is the program's descriptor and desc 1 its heir. */
bool is_locked[2], is_watched[2], has_edge[2], is_closed, is_closing;
byte edges[2], desc_of[WAITS] = NONE, first_in_line = NONE, messages, sent;
bool is_exclusive[WAITS], is_fired[WAITS], was_fired[WAITS], is_notified[WAITS];
bool trying[WAITS], is_off_m[WAITS], is_blocked[WAITS];
bool is_direct = DIRECT, is_in_direct_call, is_kicked;

inline lock(d) { atomic { !is_locked[d] -> is_locked[d] = true } }
inline unlock(d) { is_locked[d] = false }
inline watch(d) { atomic { has_edge[d] = has_edge[d] || !is_watched[d]; is_watched[d] = true } }
inline fire(w) { atomic { was_fired[w] = true; is_fired[w] = true }; is_notified[w] = true }

inline fire_unless_exclusive(w) {
    if
    :: desc_of[w] == d && !is_exclusive[w] -> fire(w)
    :: else
    fi
}

inline fire_first_exclusive(d) {
    if
    :: first_in_line != NONE && !(first_in_line == 0 && is_direct) && desc_of[first_in_line] == d ->
       fire(first_in_line)
    :: first_in_line == 0 && is_direct && is_exclusive[1] && desc_of[1] == d -> fire(1)
    :: else
    fi
}

inline try() { atomic { is_done = messages > 0; messages = messages - is_done } }

inline lock_desc() {
    do
    :: d = desc_of[_pid];
       lock(d);
       if
       :: d == desc_of[_pid] -> break
       :: else -> unlock(d)
       fi
    od
}

/* A kick that comes before the system call does nothing. The next message may depend on the close,
 * so only a kick can be relied on to end the call meanwhile. */
inline call_directly() {
    trying[0] = true;
    d = desc_of[0];
    is_in_direct_call = true;
    if
    :: atomic { assert(d == 1 || !is_closed); d = 0; is_kicked = false }
       if
       :: atomic { messages && !is_closing -> try() }
       :: is_kicked
       fi
    :: atomic { assert(d == 1 || !is_closed); d = 0; try() } /* Done at once, or else recalled. */
    :: d = 0 /* Refused, for a signal that turns out not to be due. */
    fi;
    atomic { is_in_direct_call = false; is_kicked = false; trying[0] = false }
    if
    :: !is_done -> /* netpoll_end_direct */
       lock_desc();
       is_direct = false;
#ifndef BROKEN_cut_call_is_not_watched
       watch(d);
#endif
#ifndef BROKEN_cut_call_parks_without_a_try
       is_fired[0] = true;
#endif
       atomic { unlock(d); d = 0 }
    :: else
    fi
}

active [WAITS] proctype waiter() {
    byte d, noted;
    bool is_done;
    if :: is_exclusive[_pid] = true :: !IS_DIRECT fi;
    noted = edges[0];
    if
    :: IS_DIRECT
    :: else -> try()
    fi;
    if
    :: is_done -> goto done
    :: else
    fi;
    lock(0);
    if
    :: is_closed -> unlock(0); goto done
    :: else
    fi;
    if
#ifdef BROKEN_direct_wait_ends_the_watch_of_others
    :: atomic { IS_DIRECT -> is_watched[0] = false; has_edge[0] = false }
#else
    :: atomic {
           IS_DIRECT ->
           is_watched[0] = is_watched[0] && desc_of[1] == 0;
           has_edge[0] = has_edge[0] && is_watched[0]
       }
#endif
    :: !IS_DIRECT -> watch(0)
    fi;
    atomic {
        desc_of[_pid] = 0;
#ifndef BROKEN_join_ignores_edges
        is_fired[_pid] = edges[0] != noted;
#endif
        noted = 0;
        first_in_line = (first_in_line == NONE && is_exclusive[_pid] -> _pid : first_in_line);
        unlock(0)
    }
    if
    :: IS_DIRECT -> call_directly()
    :: else
    fi;
    do
    :: is_done -> break
    :: !is_done && !is_fired[_pid] -> atomic { is_notified[_pid] -> is_notified[_pid] = false }
    :: else ->
#ifndef BROKEN_clear_after_the_try
       is_fired[_pid] = false;
#endif
#ifdef BROKEN_read_desc_before_announcing
       d = desc_of[_pid];
#endif
       trying[_pid] = true;
#ifndef BROKEN_read_desc_before_announcing
       d = desc_of[_pid];
#endif
       atomic { assert(d == 1 || !is_closed); d = 0; try() }
#ifdef BROKEN_clear_after_the_try
       is_fired[_pid] = false;
#endif
       /* The first G may lose its P and need the closer's, or wait in the kernel for the closer. */
       if
       :: atomic { !DIRECT && _pid == 0 && is_closing -> is_off_m[0] = true }
          atomic { !is_closing -> is_off_m[0] = false; trying[0] = false }
       :: atomic { !DIRECT && _pid == 0 && is_closing -> is_blocked[0] = true }
          atomic { !is_closing -> is_blocked[0] = false; trying[0] = false }
       :: trying[_pid] = false
       fi
    od;
    if /* netpoll_spare_others */
    :: is_exclusive[_pid] && was_fired[_pid] ->
#ifdef BROKEN_ask_before_clearing
       is_done = messages > 0;
       was_fired[_pid] = is_done
#else
       was_fired[_pid] = false;
       atomic { was_fired[_pid] = was_fired[_pid] || messages > 0 }
#endif
    :: true
    fi;
    lock_desc();
    atomic {
        desc_of[_pid] = NONE;
        if
        :: first_in_line == _pid ->
           first_in_line = (desc_of[1 - _pid] != NONE && is_exclusive[1 - _pid] -> 1 - _pid : NONE)
        :: else
        fi
    }
#ifndef BROKEN_event_is_not_passed_on
    if
    :: is_exclusive[_pid] && was_fired[_pid] -> fire_first_exclusive(d)
    :: else
    fi;
#endif
    unlock(d);
done:
    atomic { d = 0; noted = 0; is_fired[_pid] = 0; was_fired[_pid] = 0; is_notified[_pid] = 0 }
}

active proctype sender() {
    do
    :: atomic {
           sent < 2 -> sent++; messages++; has_edge[0] = is_watched[0]; has_edge[1] = is_watched[1]
       }
    :: else -> break
    od
}

/* epoll reports an edge only if the descriptor is still ready. */
active proctype dispatcher() {
    bit d;
end:
    do
    :: atomic {
           has_edge[0] || has_edge[1] -> d = !has_edge[0]; has_edge[d] = false;
           if
           :: !messages -> d = 0; goto end
           :: else
           fi
       }
       lock(d);
       edges[d]++;
       fire_unless_exclusive(0);
       fire_unless_exclusive(1);
       fire_first_exclusive(d);
       atomic { unlock(d); d = 0 }
    od
}

inline await_try(w) {
    do
#if defined(BROKEN_close_does_not_await_a_try)
    :: break
#elif defined(BROKEN_close_awaits_a_g_without_an_m)
    :: !trying[w] || is_blocked[w] -> break
#else
    :: !trying[w] || is_blocked[w] || is_off_m[w] -> break
#endif
    :: atomic { w == 0 && is_in_direct_call && !is_kicked -> is_kicked = true }
#ifdef BROKEN_close_kicks_once
       !trying[w] || is_blocked[w] || is_off_m[w] -> break
#endif
    od
}

active proctype closer() {
    byte w;
    if
    :: lock(0); lock(1);
       atomic { is_closing = true; is_watched[1] = is_watched[0]; has_edge[1] = is_watched[0] }
       for (w : 0 .. WAITS - 1) {
           if
           :: desc_of[w] == 0 ->
              desc_of[w] = 1;
              await_try(w)
           :: else
           fi
       }
       unlock(1);
       atomic {
           is_watched[0] = false; has_edge[0] = false; is_closed = true; is_closing = false;
           unlock(0)
       }
    :: true
    fi
}

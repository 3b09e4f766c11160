/* runtime/call.c and kick.c: two Ms that share one P make calls, while sysmon retakes the P and
 * preempts, and a signal is sent to the first M's G. The P must have one user, a kick must cut
 * short only a call that has a signal due, and such a call must not go on waiting. */
#define CALLS 2

bool is_p_idle = true;
byte p_call, p_calls, p_users, holder;
bool in_call[2], is_signal_due, is_kick_pending, kicked, kick_lock;

inline take_p() { atomic { is_p_idle -> is_p_idle = false; p_users++; holder = _pid } }
inline lock() { atomic { !kick_lock -> kick_lock = true } }

inline kick_drain() {
#ifdef BROKEN_drain_without_the_lock
    kicked = false; is_kick_pending = false
#else
    lock(); kicked = false; is_kick_pending = false; kick_lock = false
#endif
}

/* Only the first M is kicked. Its call may block for good unless a signal is to come. */
inline real_call() {
    if
    :: kicked -> kick_drain()
    :: else
    fi;
    if
    :: is_signal_due
    :: else ->
       if
       :: atomic { is_kick_pending -> assert(is_signal_due); is_kick_pending = false }
       :: !is_kick_pending
       :: !has_signal_come ->
          atomic { is_kick_pending -> assert(is_signal_due); is_kick_pending = false }
       fi
    fi
}

active [2] proctype worker() {
    byte call, made;
    bool has_signal_come;
    take_p();
    for (made : 1 .. CALLS) {
        assert(p_users == 1);
        in_call[_pid] = true;
#ifdef BROKEN_calls_share_one_value
        atomic { call = 1; p_call = call; p_users-- }
#else
        atomic { p_calls++; call = p_calls; p_call = call; p_users-- }
#endif
        if
        :: _pid == 0 -> real_call()
        :: else
        fi;
        in_call[_pid] = false;
        if
        :: atomic { p_call == call -> p_call = 0; assert(holder == _pid); p_users++ }
        :: else -> take_p()
        fi;
        if
        :: atomic { _pid == 0 && is_signal_due -> is_signal_due = false; has_signal_come = true }
        :: else
        fi
    }
    atomic { assert(p_users == 1); p_users--; is_p_idle = true }
}

inline kick_g(is_for_signal) {
    lock();
#ifdef BROKEN_look_before_announcing
    is_harmful = !is_for_signal && in_call[0];
    kicked = true;
#else
    kicked = true;
    is_harmful = !is_for_signal && in_call[0];
#endif
    if
    :: !is_harmful && (!is_for_signal || is_signal_due) -> is_kick_pending = true
    :: else
    fi;
    kick_lock = false
}

active proctype sysmon() {
    byte call;
    bool is_harmful;
    kick_g(false);
end:
    do
    :: atomic { p_call -> call = p_call }
       if
       :: atomic { p_call == call -> p_call = 0 }; is_p_idle = true
       :: else
       fi;
       call = 0
    od
}

active proctype signaller() {
    bool is_harmful;
    is_signal_due = true;
    kick_g(true)
}

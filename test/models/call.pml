/* runtime/call.c and kick.c: two Ms that share one P make calls, while sysmon retakes the P and
 * preempts or recalls the first M, and a signal is sent to that M's G. The P must have one user. A
 * recall must cut short only a call that allows it, and any other kick only a call that has a
 * signal due, which must not go on waiting. */
#define CALLS 2

bool is_p_idle = true;
byte p_call, p_calls, p_users, holder;
bool in_call[2], is_signal_due, is_kick_pending, kicked, kick_lock;
bool may_cut_call, is_recall_pending;

inline take_p() { atomic { is_p_idle -> is_p_idle = false; p_users++; holder = _pid } }
inline lock() { atomic { !kick_lock -> kick_lock = true } }

inline receive_kicks() { atomic { is_kick_pending = false; is_recall_pending = false } }

inline kick_drain() {
#ifdef BROKEN_drain_without_the_lock
    kicked = false; receive_kicks()
#else
    lock(); kicked = false; receive_kicks(); kick_lock = false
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
       :: atomic { is_recall_pending -> assert(may_cut_call); is_recall_pending = false }
       :: !is_kick_pending && !is_recall_pending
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
        if
        :: _pid == 0 -> may_cut_call = true
        :: _pid == 0 -> may_cut_call = false
        :: else
        fi;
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

inline kick_call() {
    if
    :: may_cut_call ->
       lock();
       kicked = true;
       if
       :: in_call[0] ->
          if
#ifdef BROKEN_recall_trusts_its_first_look
          :: true -> is_recall_pending = true
#else
          :: may_cut_call -> is_recall_pending = true
#endif
          :: else
          fi
       :: else
       fi;
       kick_lock = false
    :: else
    fi
}

active proctype sysmon() {
    byte call;
    bool is_harmful;
    if
    :: kick_g(false)
    :: kick_call()
    fi;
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

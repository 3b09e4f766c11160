/* runtime/mechanism/kick.c and sched/call.c: an M watches and makes calls, while sysmon preempts or
 * recalls it, a closer cuts its direct call, and a signal is sent to its G. A kick must cut short
 * only a call that allows that kind, or one that has a signal due, which must not go on waiting. */
#define CALLS 2
/* The kinds of call. */
#define FIRM 0
#define CUTTABLE 1
#define DIRECT 2
/* The kicks, as bits of `pending`. */
#define FOR_G 1
#define RECALL 2
#define CUT 4
#define BREAK 8

byte kind, pending;
bool in_call, is_watching, is_signal_due, kicked, kick_lock;

inline lock() { atomic { !kick_lock -> kick_lock = true } }

inline kick_drain() {
#ifdef BROKEN_drain_without_the_lock
    kicked = false; pending = 0
#else
    lock(); kicked = false; pending = 0; kick_lock = false
#endif
}

inline be_cut() {
    atomic {
        pending ->
        assert(is_signal_due || (pending & RECALL && kind != FIRM) ||
               (pending & CUT && kind == DIRECT));
        pending = 0
    }
}

active proctype worker() {
    byte made;
    bool has_signal_come;
    for (made : 1 .. CALLS) {
        if
        :: is_watching = true; is_watching = false
        :: true
        fi;
        if :: kind = FIRM :: kind = CUTTABLE :: kind = DIRECT fi;
#ifndef BROKEN_look_for_kicks_before_entering
        in_call = true;
#endif
        if :: kicked -> kick_drain() :: else fi;
#ifdef BROKEN_look_for_kicks_before_entering
        in_call = true;
#endif
        if
        :: is_signal_due
        :: else ->
           if
           :: be_cut()
           :: !pending
           :: !has_signal_come -> be_cut() /* It may block for good unless a signal is to come. */
           fi
        fi;
        in_call = false;
        if
        :: atomic { is_signal_due -> is_signal_due = false; has_signal_come = true }
        :: else
        fi
    }
}

inline kick_g(is_for_signal) {
    lock();
#ifdef BROKEN_look_before_announcing
    is_harmful = !is_for_signal && in_call;
    kicked = true;
#else
    kicked = true;
    is_harmful = !is_for_signal && in_call;
#endif
    if
    :: !is_harmful && (!is_for_signal || is_signal_due) -> pending = pending | FOR_G
    :: else
    fi;
    kick_lock = false
}

inline kick_if(is_inside, is_of_kind, bit_of_kick) {
    is_inside && is_of_kind;
    lock();
    kicked = true;
    if
#ifdef BROKEN_kick_trusts_its_first_look
    :: true -> pending = pending | bit_of_kick
#else
    :: is_inside -> if :: is_of_kind -> pending = pending | bit_of_kick :: else fi
#endif
    :: else
    fi;
    kick_lock = false
}

active [2] proctype kicker() {
    bool is_harmful;
    if
    :: kick_g(false)
    :: kick_if(in_call, kind != FIRM, RECALL)
    :: kick_if(in_call, kind == DIRECT, CUT)
    :: kick_if(is_watching, true, BREAK)
    fi
}

active proctype signaller() {
    bool is_harmful;
    is_signal_due = true;
    kick_g(true)
}

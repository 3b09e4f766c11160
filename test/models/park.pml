/* runtime/sched/park.c and shim/calls/futex/table.c: a futex wait, on a P or on a home, against
 * any mix of a wake, a requeue, a time-out, a signal and a stale wake-up. The wait must end, the G
 * must be queued at most once and only off its stack, and a counted wake must be reported. */
mtype = { AWAKE, NOTIFIED, PARKED, ASLEEP, RELEASED, CHANGED, TIMED_OUT, INTERRUPTED }

mtype park = AWAKE, result;
bool is_on_stack = true, is_queued, is_futex_woken, is_on_home;
bool has_deadline, has_passed, is_timer_set, is_signal_due;
bool word, is_locked[3];
byte key, counted; /* Keys 1 and 2 have a bucket each. */

inline lock(bucket) { atomic { !is_locked[bucket] -> is_locked[bucket] = true } }
inline unlock(bucket) { is_locked[bucket] = false }

inline g_wake() {
#ifdef BROKEN_wake_is_not_atomic
    state = park;
    park = (state == PARKED || state == ASLEEP -> AWAKE : NOTIFIED);
#else
    atomic { state = park; park = (state == PARKED || state == ASLEEP -> AWAKE : NOTIFIED) }
#endif
    if
    :: state == ASLEEP -> is_futex_woken = true
    :: state == PARKED -> atomic { assert(!is_queued && !is_on_stack); is_queued = true }
    :: else
    fi
}

inline begin_park(as) {
    if
    :: atomic { park == AWAKE -> park = as; has_begun = true }
    :: else -> park = AWAKE; has_begun = false
    fi
}

inline sleep_on_home() {
    begin_park(ASLEEP);
    if
    :: has_begun ->
       if
       :: atomic { park == ASLEEP -> is_futex_woken = false }
          if
          :: is_futex_woken
          :: has_passed -> timed_out = true
          fi
       :: else
       fi;
       park = AWAKE
    :: else
    fi
}

inline park_on_p() {
    is_timer_set = has_deadline;
#ifdef BROKEN_park_before_leaving_the_stack
    begin_park(PARKED);
    is_on_stack = false;
#else
    is_on_stack = false;
    begin_park(PARKED);
#endif
    atomic { !has_begun || is_queued -> is_queued = false; is_on_stack = true }
    atomic { timed_out = has_deadline && !is_timer_set; is_timer_set = false }
}

inline futex_withdraw() {
    do
    :: seen = key;
       if
       :: !seen -> result = RELEASED; break
       :: else
       fi;
       lock(seen);
       if
#ifdef BROKEN_withdraw_trusts_its_first_look
       :: true -> key = 0; unlock(seen); break
#else
       :: key == seen -> key = 0; unlock(seen); break
       :: else -> unlock(seen)
#endif
       fi
    od
}

proctype waiter() {
    bool has_begun, timed_out;
    byte seen;
    lock(1);
    if
    :: word -> result = CHANGED
    :: else -> key = 1
    fi;
    unlock(1);
    do
    :: result -> break
    :: else ->
       if
       :: is_signal_due -> result = INTERRUPTED
       :: !is_signal_due && is_on_home -> sleep_on_home()
       :: else -> park_on_p()
       fi;
       if
       :: timed_out -> assert(has_passed); result = TIMED_OUT
       :: else
       fi;
       if
       :: result -> futex_withdraw()
       :: !result && !key -> result = RELEASED
       :: else
       fi
    od
}

inline wake(which) {
    lock(which);
    if
    :: key == which -> key = 0; g_wake(); counted++
    :: else
    fi;
    unlock(which)
}

proctype waker() {
    mtype state;
    word = true;
    if
    :: wake(1)
    :: lock(1); lock(2);
       if
       :: key == 1 -> key = 2
       :: else
       fi;
       unlock(1); unlock(2);
       wake(2)
    fi
}

proctype timer() {
    mtype state;
    has_passed = true;
end:
    do
    :: atomic { is_timer_set -> is_timer_set = false }; g_wake()
    od
}

proctype signaller() {
    mtype state;
    is_signal_due = true;
    g_wake()
}

proctype straggler() {
    mtype state;
    g_wake()
}

init {
    bool will_end;
    atomic {
        if :: is_on_home = true :: true fi;
        if :: run waker(); will_end = true :: true fi;
        if :: run signaller(); will_end = true :: true fi;
        if :: has_deadline = true; run timer() :: will_end fi;
        run straggler();
        run waiter()
    }
    timeout;
    assert(result && !key && !is_queued && counted == (result == RELEASED))
}

/* runtime/sched/balance.c, with the steps of idle.c and steal.c that use it. Each group has one P,
 * whose G may make work and may run for good. Once nothing can move, no G may wait in one group
 * while another's P is idle, with no help from sysmon. */
#define GROUPS 3
#define BIT(group) (1 << (group))
#define OTHERS(mask) (mask & ~BIT(_pid))

byte work[GROUPS], deeds = 2;
bool is_idle[GROUPS] = { 0, 0, 1 };
bool is_spinning[GROUPS], is_woken[GROUPS];
byte roomy = BIT(GROUPS) - 1, crowded;

/* A mark that finds its bit set and one that sets it are the same step. */
inline mark(mask, group) { mask = mask | BIT(group) }
inline clear(mask, group) { mask = mask & ~BIT(group) }

/* Any may be the nearest. */
inline choose(mask) {
    if
    :: mask & BIT(0) -> other = 0
    :: mask & BIT(1) -> other = 1
    :: mask & BIT(2) -> other = 2
    fi
}

#define CAN_HELP (is_spinning[other] || is_idle[other])

inline balance_wake_helper() {
    do
    :: atomic { !OTHERS(roomy) -> break }
    :: atomic { choose(OTHERS(roomy)) };
       if
       :: atomic { is_spinning[other] -> break }
       :: atomic {
              !is_spinning[other] && is_idle[other] ->
              is_idle[other] = false; is_spinning[other] = true; is_woken[other] = true; break
          }
       :: !CAN_HELP ->
          clear(roomy, other);
#ifndef BROKEN_roomy_is_cleared_without_a_second_look
          if :: CAN_HELP -> mark(roomy, other) :: else fi
#endif
       fi
    od;
    other = 0
}

inline balance_ask() {
#ifdef BROKEN_ask_before_marking
    balance_wake_helper(); mark(crowded, _pid)
#else
    mark(crowded, _pid); balance_wake_helper()
#endif
}

active [GROUPS] proctype worker() {
    byte other, left;
    bool has_g;
    if :: _pid < 2 -> goto running :: else fi;
end_asleep:
    atomic { is_woken[_pid] -> is_woken[_pid] = false }

search: /* steal_once */
    atomic {
        has_g = work[_pid] > 0; work[_pid] = work[_pid] - has_g; is_spinning[_pid] = true
    }
    left = OTHERS(crowded);
    do
    :: atomic { !left || has_g -> left = 0; other = 0; break }
    :: atomic {
           left && !has_g -> choose(left); clear(left, other);
           has_g = work[other] > 0; work[other] = work[other] - has_g
       };
       if
       :: !work[other] ->
          clear(crowded, other);
#ifndef BROKEN_crowded_is_cleared_without_a_second_look
          /* While the bit was clear, an M may have gone idle unaware. */
          if :: work[other] -> mark(crowded, other) :: else fi
#endif
       :: else
       fi
    od;
    if
    :: has_g -> /* idle_stop_spinning */
       atomic { has_g = false; is_spinning[_pid] = false }
       if
       :: work[_pid] -> balance_ask()
       :: else ->
#ifndef BROKEN_thief_wakes_nobody_for_other_groups
          if :: OTHERS(crowded) -> balance_wake_helper() :: else fi
#endif
       fi;
       goto running
    :: else
    fi;

    is_idle[_pid] = true; /* release_p */
    mark(roomy, _pid);
    is_spinning[_pid] = false; /* take_p_for_work */
    if
#ifndef BROKEN_idler_ignores_other_groups
    :: OTHERS(crowded) -> atomic { if :: is_idle[_pid] -> is_idle[_pid] = false; goto search :: else fi }
#endif
    :: else
    fi;
    goto end_asleep;

running:
    if
    :: atomic { deeds -> deeds--; work[_pid]++ }; balance_ask(); goto running
    :: goto search
    :: true
    fi
}

#define ANY(array) (array[0] || array[1] || array[2])

active proctype judge() { timeout -> assert(!(ANY(work) && ANY(is_idle))) }

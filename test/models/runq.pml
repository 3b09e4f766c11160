/* runtime/runq.c: an owner pushes and pops while two thieves steal from it and from each other.
 * Every G must be taken exactly once. */
#define SLOTS 4
#define GS 6
#define NONE 0

typedef Queue { byte head, tail, next, slots[SLOTS] }
Queue queues[3];
bool taken[GS + 1];

#define AT(q, index) queues[q].slots[(index) % SLOTS]

inline take(g) {
    atomic { assert(g != NONE && !taken[g]); taken[g] = true; g = NONE }
}

/* A failed claim leaves the current value in `head`, as C's does. */
inline claim(q, count) {
    atomic {
        claimed = queues[q].head == head;
        if
        :: claimed -> queues[q].head = head + count
        :: else -> head = queues[q].head
        fi
    }
}

inline runq_push(q) {
    do
    :: head = queues[q].head;
       if
       :: queues[q].tail - head < SLOTS ->
#ifdef BROKEN_publish_before_filling
          queues[q].tail++;
          AT(q, queues[q].tail - 1) = g;
#else
          AT(q, queues[q].tail) = g;
          queues[q].tail++;
#endif
          break
       :: else ->
          claim(q, SLOTS / 2);
          if
          :: claimed ->
             take(g);
             for (i : 0 .. SLOTS / 2 - 1) { g = AT(q, head + i); take(g) }
             break
          :: else
          fi
       fi
    od;
    atomic { g = NONE; head = 0; i = 0; claimed = false }
}

inline runq_pop(q) {
    head = queues[q].head;
    do
    :: head == queues[q].tail -> break
    :: else ->
       g = AT(q, head);
       claim(q, 1);
       if
       :: claimed -> take(g); break
       :: else -> g = NONE
       fi
    od;
    atomic { head = 0; claimed = false }
}

inline runq_take_next(q) {
    atomic { g = queues[q].next; queues[q].next = NONE }
    if
    :: g != NONE -> take(g)
    :: else
    fi
}

inline runq_steal(q, victim) {
    do
    :: head = queues[victim].head;
       atomic { count = queues[victim].tail - head; count = count - count / 2 }
       if
       :: count == 0 -> break
       :: count > SLOTS / 2
       :: else ->
#ifdef BROKEN_claim_before_reading
          claim(victim, count);
#endif
          if
#ifdef BROKEN_claim_before_reading
          :: !claimed
#endif
          :: else ->
             g = AT(victim, head);
             for (i : 1 .. count - 1) { AT(q, queues[q].tail + i - 1) = AT(victim, head + i) }
#ifndef BROKEN_claim_before_reading
             claim(victim, count);
#endif
          fi;
          if
          :: claimed -> queues[q].tail = queues[q].tail + count - 1; take(g); break
          :: else -> g = NONE
          fi
       fi
    od;
    atomic { head = 0; count = 0; i = 0; claimed = false }
}

inline drain(q) {
    do
    :: queues[q].head != queues[q].tail -> runq_pop(q)
    :: else -> break
    od
}

proctype owner() {
    byte made, g, head, i;
    bool claimed, has_popped;
    for (made : 1 .. GS) {
        if
        :: made <= 2 -> atomic { g = queues[0].next; queues[0].next = made }
        :: else -> g = made
        fi;
        if
        :: g != NONE -> runq_push(0)
        :: else
        fi;
        if
        :: !has_popped -> has_popped = true; runq_pop(0)
        :: true
        fi
    }
    runq_take_next(0);
    drain(0)
}

proctype thief(byte q) {
    byte g, head, count, i;
    bool claimed;
    if
    :: runq_steal(q, 0)
    :: q == 2 -> runq_steal(q, 1)
    :: q == 2 -> runq_take_next(0)
    fi;
    drain(q)
}

init {
    byte g;
    atomic { run owner(); run thief(1); run thief(2) }
    _nr_pr == 1;
    atomic { for (g : 1 .. GS) { assert(taken[g]) }; skip }
}

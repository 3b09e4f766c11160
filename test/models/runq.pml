/* runtime/parts/runq.c: an owner pushes and pops while two thieves steal from it and from each
 * other, or one pops its queue as pace.c's absorb does. The owner may move `next` to the back, as
 * find.c does at the end of a turn. Every G must be taken exactly once. */
#define SLOTS 4
#define GS 6
#define NONE 0

typedef Queue { byte head, tail, next, slots[SLOTS] }
Queue queues[3];
bool taken[GS + 1];
byte total = GS;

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
       :: claimed -> break
       :: else -> g = NONE
       fi
    od;
    atomic { head = 0; claimed = false }
}

inline runq_take_next(q) {
    if
    :: queues[q].next != NONE -> atomic { g = queues[q].next; queues[q].next = NONE }
    :: else
    fi
}

inline runq_swap_next(q, new) {
    if
#ifdef BROKEN_plain_store_over_a_full_next
    :: queues[q].next != NONE -> g = queues[q].next; queues[q].next = new
#else
    :: queues[q].next != NONE -> atomic { g = queues[q].next; queues[q].next = new }
#endif
    :: else -> queues[q].next = new
    fi
}

inline take_if_any() {
    atomic {
        if
        :: g != NONE -> take(g)
        :: else
        fi
    }
}

inline absorb(q, other) {
    do
    :: queues[q].tail - queues[q].head < SLOTS - 1 ->
       runq_pop(other);
       if
       :: g == NONE -> runq_take_next(other)
       :: else
       fi;
       if
       :: g == NONE -> break
       :: else -> runq_push(q)
       fi
    :: else -> break
    od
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
    :: queues[q].head != queues[q].tail -> runq_pop(q); take_if_any()
    :: else -> break
    od
}

inline end_chain(q) {
#ifdef BROKEN_chain_ends_with_a_plain_store
    g = queues[q].next;
    queues[q].next = NONE;
#else
    runq_take_next(q);
#endif
    if
    :: g != NONE -> runq_push(q)
    :: else
    fi
}

proctype owner() {
    byte made, g, head, i;
    bool claimed, has_popped;
    for (made : 1 .. total) {
        if
        :: made <= 2 -> runq_swap_next(0, made)
        :: else -> g = made
        fi;
        if
        :: g != NONE -> runq_push(0)
        :: else
        fi;
        if
        :: !has_popped -> has_popped = true; runq_pop(0); take_if_any()
        :: !has_popped -> has_popped = true; end_chain(0)
        :: true
        fi
    }
    runq_take_next(0);
    take_if_any();
    drain(0)
}

proctype thief(byte q) {
    byte g, head, count, i;
    bool claimed;
    if
    :: runq_steal(q, 0)
    :: q == 2 -> runq_steal(q, 1)
    :: q == 2 -> runq_take_next(0); take_if_any()
    fi;
    drain(q)
}

proctype absorber(byte q) {
    byte g, head, i;
    bool claimed;
    absorb(q, 0);
    drain(q)
}

init {
    byte g;
    /* Fewer Gs where three parties pop, to keep the search short. */
    atomic {
        run owner();
        if
        :: run thief(1); run thief(2)
        :: run absorber(1)
        :: total = 3; run absorber(1); run thief(2)
        fi
    }
    _nr_pr == 1;
    atomic { for (g : 1 .. total) { assert(taken[g]) }; skip }
}

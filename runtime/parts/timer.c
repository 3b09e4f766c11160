/* A pairing heap: most time-outs are started and stopped without firing, and both are O(1). */
#include "runtime/parts/timer.h"

/* `before` is the previous sibling, or the parent of a first child. */
static Timer *meld(Timer *a, Timer *b)
{
    if (!a || !b)
        return a ? a : b;
    Timer *root = b->when < a->when ? b : a, *child = root == a ? b : a;
    child->before = root;
    child->sibling = root->child;
    if (root->child)
        root->child->before = child;
    root->child = child;
    return root;
}

static Timer *meld_siblings(Timer *first)
{
    Timer *pairs = NULL, *root = NULL;
    while (first) {
        Timer *second = first->sibling, *rest = second ? second->sibling : NULL;
        Timer *pair = meld(first, second);
        pair->sibling = pairs;
        pairs = pair;
        first = rest;
    }
    while (pairs) {
        Timer *rest = pairs->sibling;
        root = meld(pairs, root);
        pairs = rest;
    }
    return root;
}

static void set_root(Timers *timers, Timer *root)
{
    timers->root = root;
    POKE(timers->earliest, root ? root->when : FOREVER);
}

static void remove_timer(Timers *timers, Timer *timer)
{
    Timer *children = meld_siblings(timer->child);
    if (timer == timers->root) {
        set_root(timers, children);
    } else {
        Timer *before = timer->before;
        *(before->child == timer ? &before->child : &before->sibling) = timer->sibling;
        if (timer->sibling)
            timer->sibling->before = before;
        meld(timers->root, children);
    }
    if (timer == timers->newest)
        timers->newest = NULL;
    atomic_store_explicit(&timer->heap, NULL, memory_order_release); /* Pairs with timer_stop. */
}

void timers_init(Timers *timers)
{
    set_root(timers, NULL);
}

void timer_start(Timers *timers, Timer *timer, Nanos when)
{
    lock_take(&timers->lock);
    timer->when = when;
    timer->child = NULL;
    POKE(timer->heap, timers);
    /* Timers of one length start in the order that they are due, and form a line that needs no
     * sorting. */
    if (timers->newest && timers->newest->when <= when)
        meld(timers->newest, timer);
    else
        set_root(timers, meld(timers->root, timer));
    timers->newest = timer;
    lock_drop(&timers->lock);
}

bool timer_stop(Timer *timer)
{
    Timers *timers = atomic_load(&timer->heap);
    if (!timers)
        return true;
    lock_take(&timers->lock);
    bool fired = !PEEK(timer->heap);
    if (!fired)
        remove_timer(timers, timer);
    lock_drop(&timers->lock);
    return fired;
}

size_t timers_take_due(Timers *timers, Nanos now, Timer **due, size_t capacity)
{
    size_t count = 0;
    lock_take(&timers->lock);
    while (count < capacity && timers->root && timers->root->when <= now) {
        due[count] = timers->root;
        remove_timer(timers, due[count++]);
    }
    lock_drop(&timers->lock);
    return count;
}

/* A signal that lands in a real call would end it early, so a kick must reach only the call that it
 * is meant for. The sender sets `kicked` and then reads what the M is doing; the M sets `in_call`
 * and then reads `kicked`. Either the sender sees the call, or the M waits out the kick. */
#include "runtime/kick.h"

#include "runtime/machine.h"

static PER_RUN struct {
    void (*run)(void *);
    void *arg;
} errand_in_hand;

void kick_service(M *m)
{
    SYS(tgkill, sched.pid, PEEK(m->tid), sched.config.kick_signal);
}

/* A G that starts to run just now can be missed. Sysmon kicks it at its next look. */
void kick_g(G *g, uint32_t attention)
{
    g->context.attention |= attention;
    M *m = atomic_load(&g->m);
    if (!m || m == m_current())
        return;
    lock_take(&m->kick_lock);
    atomic_store(&m->kicked, true);
    bool is_harmful = attention == ATTENTION_PREEMPT && atomic_load(&m->in_call);
    if (!is_harmful && atomic_load(&m->cpu.context) == &g->context &&
        atomic_load(&g->context.attention) & attention)
        kick_service(m);
    lock_drop(&m->kick_lock);
}

COLD void kick_drain(M *m)
{
    lock_take(&m->kick_lock);
    atomic_store(&m->kicked, false);
    lock_drop(&m->kick_lock);
    word_wake(&m->kick_lock.held); /* Any call will do: signals arrive as it returns. */
}

static void send_errand(M *m)
{
    atomic_store(&m->has_errand, true);
    kick_service(m);
}

static void await_errand(M *m)
{
    for (unsigned steps = 0; atomic_load(&m->has_errand) && atomic_load(&m->tid);)
        backoff(&steps);
    atomic_store(&m->has_errand, false);
}

void kick_errand(M *only, void (*errand)(void *), void *arg)
{
    M *self = m_current();
    if (only == self) {
        errand(arg);
        return;
    }
    /* No thread is made meanwhile, so none can inherit the state that the errand replaces. */
    M *all = m_lock_all();
    errand_in_hand.run = errand;
    errand_in_hand.arg = arg;
    for (M *m = only ? only : all; m; m = only ? NULL : m->all_next)
        if (m != self && atomic_load(&m->tid))
            send_errand(m);
    for (M *m = only ? only : all; m; m = only ? NULL : m->all_next)
        await_errand(m);
    m_unlock_all();
}

void kick_received(void)
{
    M *m = m_current();
    if (atomic_load(&m->has_errand)) {
        errand_in_hand.run(errand_in_hand.arg);
        atomic_store(&m->has_errand, false);
    }
}

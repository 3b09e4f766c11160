/* A signal that lands in a real call would end it early, so a kick must reach only the call that it
 * is meant for. The sender sets `kicked` and then reads what the M is doing; the M sets `in_call`
 * and then reads `kicked`. Either the sender sees the call, or the M waits out the kick. */
#include "runtime/mechanism/kick.h"

#include "runtime/mechanism/m.h"

static PER_RUN struct {
    void (*run)(void *);
    void *arg;
} cross_call_in_hand;

static PER_RUN _Atomic uint32_t is_frozen;

static int kick_signal_of(M *m)
{
    int other = atomic_load(&m->other_kick_signal);
    return other ? other : sched.config.kick_signal;
}

void kick_service(M *m)
{
    m->kicks_begun++;
    /* A real-time signal that stands in for the usual one is refused at RLIMIT_SIGPENDING. */
    if (SYS(tgkill, process_id, PEEK(m->tid), kick_signal_of(m)) == -EAGAIN)
        SYS(tgkill, process_id, PEEK(m->tid), sched.config.kick_signal);
    m->kicks_sent++;
}

/* Raises attention and then looks for the M. A G that starts to run does the reverse. */
void kick_g(G *g, uint32_t attention)
{
    g->context.attention |= attention;
    M *m = atomic_load(&g->m);
    if (!m || m == m_current())
        return;
    lock_take(&m->kick_lock);
    atomic_store(&m->kicked, true);
    chaos_window();
    bool is_harmful = attention == ATTENTION_PREEMPT && atomic_load(&m->in_call);
    if (!is_harmful && atomic_load(&m->cpu.context) == &g->context &&
        atomic_load(&g->context.attention) & attention)
        kick_service(m);
    lock_drop(&m->kick_lock);
}

static bool kick_if(M *m, bool (*is_wanted)(M *))
{
    if (!is_wanted(m))
        return false;
    lock_take(&m->kick_lock);
    atomic_store(&m->kicked, true);
    bool is_sent = is_wanted(m);
    if (is_sent)
        kick_service(m);
    lock_drop(&m->kick_lock);
    return is_sent;
}

static bool is_in_call_to_cut(M *m)
{
    return atomic_load(&m->in_call) && atomic_load(&m->may_cut_call);
}

static bool is_in_direct_call(M *m)
{
    return atomic_load(&m->in_call) && atomic_load(&m->call_kind) == CALL_DIRECT;
}

static bool is_watching(M *m)
{
    return atomic_load(&m->is_watching);
}

bool kick_call(M *m)
{
    return kick_if(m, is_in_call_to_cut);
}

bool kick_direct_call(M *m)
{
    return kick_if(m, is_in_direct_call);
}

bool kick_watchers(Group *group)
{
    bool is_sent = false;
    for (size_t i = 0; i < MAX_WATCHERS; i++) {
        M *m = atomic_load(&group->watchers[i]);
        is_sent |= m && kick_if(m, is_watching);
    }
    return is_sent;
}

static void kick_hold_off(M *m)
{
    lock_take(&m->kick_lock);
    atomic_store(&m->kicked, false);
    word_wake(&m->kick_lock.held); /* Any call will do: signals arrive as it returns. */
}

static void kick_allow(M *m)
{
    lock_drop(&m->kick_lock);
}

COLD void kick_drain(M *m)
{
    kick_hold_off(m);
    kick_allow(m);
}

static void send_cross_call(M *m)
{
    atomic_store(&m->has_cross_call, true);
    kick_service(m);
}

static void await_cross_call(M *m)
{
    for (unsigned steps = 0; atomic_load(&m->has_cross_call) && atomic_load(&m->tid);)
        backoff(&steps);
    atomic_store(&m->has_cross_call, false);
}

/* The lock on all Ms also guards cross_call_in_hand. */
static M *begin_cross_call(void (*function)(void *), void *arg)
{
    M *all = m_lock_all();
    cross_call_in_hand.run = function;
    cross_call_in_hand.arg = arg;
    return all;
}

void cross_call(M *m, void (*function)(void *), void *arg)
{
    if (m == m_current()) {
        function(arg);
        return;
    }
    begin_cross_call(function, arg);
    send_cross_call(m);
    await_cross_call(m);
    m_unlock_all();
}

void cross_call_g(G *g, void (*function)(void *), void *arg)
{
    M *m = atomic_load(&g->m);
    if (m)
        cross_call(m, function, arg);
}

static void call_others(M *all)
{
    for (M *m = all; m; m = m->all_next)
        if (m != m_current() && atomic_load(&m->tid))
            send_cross_call(m);
    for (M *m = all; m; m = m->all_next)
        await_cross_call(m);
}

long cross_call_all(long (*lead)(void *), void (*function)(void *), void *arg)
{
    M *all = begin_cross_call(function, arg);
    long result = lead ? lead(arg) : 0;
    if (!result)
        call_others(all);
    m_unlock_all();
    return result;
}

void m_begin_exclusive(void)
{
    m_lock_all();
    kick_hold_off(m_current());
}

void m_end_exclusive(void)
{
    kick_allow(m_current());
    m_unlock_all();
}

void kick_use_signal(int signal)
{
    m_begin_exclusive();
    atomic_store(&m_current()->other_kick_signal, signal);
    m_end_exclusive();
}

void m_freeze_others(void)
{
    cross_call_in_hand.run = NULL;
    is_frozen = true;
    call_others(m_first());
}

void m_thaw_others(void)
{
    is_frozen = false;
    word_wake(&is_frozen);
}

/* Kicks merge, so one that has not been seen is known to be gone only when none is pending. Where
 * there may be a filter, it may forbid asking. */
static void count_kick(M *m)
{
    uint32_t sent = m->kicks_sent;
    uint64_t pending = ~0UL;
    if ((int32_t)(sent - ++m->kicks_seen) <= 0 || (m->kind == M_HOME && m_running(m)) ||
        PEEK(sched.is_retired))
        return;
    SYS(rt_sigpending, &pending, sizeof pending);
    if (!(pending >> (kick_signal_of(m) - 1) & 1))
        m->kicks_seen = sent;
}

/* Past RLIMIT_SIGPENDING a kick loses its sender, and looks like a signal from outside the pid
 * namespace. Then only the count tells. */
static bool is_kick(M *m, const siginfo_t *info)
{
    if (info->si_code == SI_USER && !info->si_pid)
        return m->kicks_seen != m->kicks_begun;
    return info->si_code == SI_TKILL && info->si_pid == process_id;
}

/* `weft procs` writes its number, and then wakes sysmon with the kick's signal. The program's own
 * signals are never aimed there. */
static bool answer_knock(M *m, const siginfo_t *info)
{
    bool is_knock = m == sched.sysmon && info->si_code == SI_TKILL && sched.chosen_procs;
    if (is_knock)
        note_wake(&m->note);
    return is_knock;
}

bool kick_received(const siginfo_t *info)
{
    M *m = m_current();
    if (info->si_signo != kick_signal_of(m) && info->si_signo != sched.config.kick_signal)
        return false;
    bool is_own = is_kick(m, info);
    if (is_own)
        count_kick(m);
    /* A freeze may follow a thaw before this thread has woken from the first. */
    while (atomic_load(&m->has_cross_call)) {
        if (cross_call_in_hand.run)
            cross_call_in_hand.run(cross_call_in_hand.arg);
        atomic_store(&m->has_cross_call, false);
        while (is_frozen && !atomic_load(&m->has_cross_call))
            word_wait(&is_frozen, true, clock_now() + MILLISECOND);
    }
    return answer_knock(m, info) || is_own;
}

#include "shim/core/signal/sealed.h"

#include "arch/frame.h"
#include "shim/core/signal/news.h"
#include "shim/core/signal/process.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/m_local.h"

DEFINE_PART(siginfo_t, caught_in, MLocal, parts.caught_signal)

PER_RUN SignalSet early_timer_signals;
static PER_RUN _Atomic bool is_leader_open; /* Or it has caught a signal. */
static PER_RUN uid_t uid;

static siginfo_t *caught_here(void)
{
    return caught_in(m_local(m_current()));
}

static void seal(void *unused)
{
    (void)unused;
    uid = (uid_t)SYS(getuid, 0);
    process_is_sealed = true;
    FOR_EACH_THREAD (thread) {
        kick_g(thread_g(thread), ATTENTION_SIGNAL);
        g_wake(thread_g(thread));
    }
}

void sealed_begin(void)
{
    run_unfiltered(seal, NULL);
    news_evict();
}

uid_t sealed_uid(void)
{
    return uid;
}

static bool may_be_open(void)
{
    return is_sealed() || (m_current() == m_leader() && PEEK(is_leader_open));
}

bool sealed_is_direct(Thread *thread)
{
    unsigned reasons = thread == thread_first ? thread_bound(thread) : 0;
    return (is_sealed() || (reasons && !(reasons & BOUND_STRICT))) &&
           m_current() == home_of(thread_g(thread));
}

bool sealed_catch(const siginfo_t *info, ucontext_t *context)
{
    G *g = m_running(m_current());
    if (!may_be_open() || SIGNAL_BIT(info->si_signo) & RESERVED_SIGNALS)
        return false;
    *caught_here() = *info;
    SignalSet kick = g ? signal_set_of(signals_of(thread_of(g))->kick) : 0;
    *(SignalSet *)&context->uc_sigmask |= ~RESERVED_SIGNALS & ~kick;
    if (g) {
        g_context(g)->attention |= ATTENTION_SIGNAL;
        g_wake_from_handler(g);
    } else if (is_sealed()) {
        news_announce();
    }
    return true;
}

SignalSet sealed_caught(void)
{
    return signal_set_of(caught_here()->si_signo);
}

bool sealed_take(siginfo_t *info)
{
    if (!may_be_open())
        return false;
    real_mask(SIG_BLOCK, ~RESERVED_SIGNALS);
    arch_note_mask(~RESERVED_SIGNALS);
    if (m_current() == m_leader())
        is_leader_open = false;
    *info = *caught_here();
    caught_here()->si_signo = 0;
    return info->si_signo;
}

/* The handler aborts the call, so nothing is let in once there is a signal to overwrite. */
void sealed_open(SignalSet set)
{
    SignalSet mask = ~RESERVED_SIGNALS & ~set;
    const long args[6] = {SIG_SETMASK, (long)&mask, 0, sizeof mask};
    _Atomic uint32_t *caught = (_Atomic uint32_t *)&caught_here()->si_signo;
    if (m_current() == m_leader())
        is_leader_open = true;
    arch_note_mask(mask);
    while (is_restart(arch_syscall_unless(SYS_rt_sigprocmask, args, caught, ~0U)) && !*caught) {
    }
    if (*caught)
        arch_note_mask(~RESERVED_SIGNALS);
}

/* The kernel would give the leader every signal of the process's that it lets in. That is right
 * except where another Thread may have the first claim. */
void sealed_follow_mask(Thread *thread)
{
    SignalSet withheld = is_sealed() ? 0 : process_contested() & ~early_timer_signals;
    if (sealed_is_direct(thread))
        sealed_open(~signal_mask(thread) & ~withheld & ~SIGNAL_BIT(SIGNAL_RELAY));
    else if (!is_sealed() && may_be_open() && !(thread_bound(thread) & BOUND_STRICT))
        sealed_open(0);
}

#include "shim/core/signal/sealed.h"

#include "arch/frame.h"
#include "shim/core/signal/news.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/m_local.h"

DEFINE_PART(siginfo_t, caught_in, MLocal, parts.caught_signal)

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

void sealed_catch(const siginfo_t *info, ucontext_t *context)
{
    G *g = m_running(m_current());
    *caught_here() = *info;
    *(SignalSet *)&context->uc_sigmask |= ~RESERVED_SIGNALS;
    if (!g) {
        news_announce();
        return;
    }
    g_context(g)->attention |= ATTENTION_SIGNAL;
    g_wake(g); /* It is on this M, so there is no queue to join and no Lock to take. */
}

bool sealed_close(void)
{
    real_mask(SIG_BLOCK, ~RESERVED_SIGNALS);
    arch_note_mask(~RESERVED_SIGNALS);
    return caught_here()->si_signo;
}

bool sealed_take(siginfo_t *info)
{
    if (!sealed_close())
        return false;
    *info = *caught_here();
    caught_here()->si_signo = 0;
    return true;
}

void sealed_open(SignalSet set)
{
    if (sealed_close())
        return;
    arch_note_mask(~RESERVED_SIGNALS & ~set);
    real_mask(SIG_UNBLOCK, set);
}

void sealed_open_home(Thread *thread)
{
    if (m_current() == home_of(thread_g(thread)))
        sealed_open(~signal_mask(thread) & ~SIGNAL_BIT(SIGNAL_RELAY));
}

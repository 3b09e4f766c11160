/* Kernel threads, for what the kernel ties to one. Unless a comment says otherwise, call these on
 * any M, but not in a handler that interrupted weft. */
#pragma once

#include "runtime/sched.h"

/* These six are callable in a handler. The first holds only until the caller next switches. */
static inline M *m_current(void)
{
    return (M *)arch_cpu();
}

M *m_leader(void);
int m_tid(M *m);
G *m_running(M *m);
bool m_is_in_call(M *m);

/* Callable as the program: where it last ran, if that is known at no cost, or a negative number. */
int m_processor(M *m);

/* Room for the runtime's user. It passes to the next kernel thread on this M. */
enum { M_LOCAL_SIZE = 320 };
void *m_local(M *m);

/* A kernel thread whose state no G has changed, and so is that of every M that Gs share. */
M *sysmon_m(void);

/* Runs `job` there, and waits for it. */
void sysmon_run(void (*job)(void *), void *arg);

/* Starts a kernel thread that runs no G, and ends when `body` returns. NULL if it cannot. */
M *m_start_service(void (*body)(M *));

/* Gives such a thread pending work, and does not wait for it to end. */
void m_stop_service(M *m);

/* For such a thread, and for the leader's duty. Both end early once there is pending work. */
bool m_has_pending_work(M *m);
void m_sleep(M *m, Nanos deadline);
long m_wait_in_call(M *m, long number, const long args[6]);

/* A home is a kernel thread that serves one G, outside the Ps. The first G's home is the leader.
 * The caller keeps two threads from calling home_hold or home_release for one G at once. */
typedef enum HomeOrigin {
    HOME_CLEAN,     /* With the kernel state that the process had at the start. */
    HOME_INHERITED, /* With the calling kernel thread's. */
} HomeOrigin;

/* Gives `g` a home unless it has one, and keeps it there until a matching home_release or the G's
 * end. Returns NULL if no kernel thread can be made. */
M *home_hold(G *g, HomeOrigin origin);

/* A home that was never changed may serve another G afterwards. */
void home_release(G *g, bool is_reusable);

/* Makes a G that holds a home run only there, from its next switch. Pins nest. */
void home_pin(G *g);

/* On a G that holds a home: goes there for a while. */
void home_enter(void);

/* On a G: undoes one home_pin or home_enter. */
void home_unpin(void);

/* The same, but where the policy allows, the G stays at home until it next parks or settles. That
 * saves two moves if it is soon to enter again. Its home must not be released meanwhile. */
void home_linger(void);

/* On a G: moves to the home or back to the Ps, if its pins say that it should. */
void home_settle(void);

/* On a G: returns a second kernel thread that does the leader's duty, or NULL if none can be made.
 * It is needed before the leader is put to other work for long. */
M *home_relieve_leader(void);

/* On a pinned G: runs on the Ps between these two. The first takes no Lock on the way. */
void home_go_away(void);
void home_come_back(void);

/* NULL if it has none. */
M *home_of(G *g);

/* For a G that has exited: ends its home, and waits until the kernel has finished with that. */
void home_retire(G *g);

/* Waits until the kernel thread `tid`, which `m` had, is gone. */
void m_join(M *m, int tid);

/* Does what g_exit would have, for a G whose home the kernel has killed in a call. */
void home_bury(G *g);

/* A cross-call has another M run a function, and waits until it has. It runs in a handler there, so
 * it may do little but make system calls. */
void cross_call(M *m, void (*function)(void *), void *arg);

/* The same on the M that runs `g`, if any. `function` must check that `g` has not left since. */
void cross_call_g(G *g, void (*function)(void *), void *arg);

/* Calls `lead` and, if that returns 0, `follow` on every other kernel thread. No thread is made
 * meanwhile, so none inherits the state that they replace. Returns what `lead` did, which is 0
 * if it is NULL. */
long cross_call_all(long (*lead)(void *), void (*follow)(void *), void *arg);

/* Between these, no M starts and no kick reaches the caller, which may take no runtime Lock. */
void m_begin_exclusive(void);
void m_end_exclusive(void);

/* Within those: stops every other kernel thread where it is, and lets them go on. In between, the
 * caller may take no Lock at all. */
void m_freeze_others(void);
void m_thaw_others(void);

/* Has kicks reach this M as another signal or, given 0, as the usual one again. */
void kick_use_signal(int signal);

/* For the handler of any signal. Returns true if it was a kick, and not the program's. */
bool kick_received(const siginfo_t *info);

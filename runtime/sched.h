/* The scheduler: Gs, and how they start, wait, wake and enter the kernel. docs/architecture.md
 * gives the vocabulary and the rules. Unless a comment says otherwise, call these on a G, holding
 * no Lock, and never in a handler that interrupted weft. */
#pragma once

#include "runtime/own_fd.h"
#include "runtime/sys.h"

/* Neither is ever unmapped, so a stale pointer to one is safe to follow. */
typedef struct G G;
typedef struct M M;

/* Where a processor is. */
typedef struct Location {
    _Alignas(4) uint16_t node;
    uint16_t cache;
} Location;

typedef struct SchedConfig {
    unsigned procs, processors; /* See sched_resize. */
    Nanos timer_slack;
    OwnFd *pollers;   /* POLLER_FDS_MAX for each of sched_count_pollers, from netpoll_open. */
    size_t user_size; /* Room for the caller just before each G, in whole cache lines. */
    int kick_signal;
    bool count_peak;
    /* Runs on each new kernel thread, with every signal blocked. Returns 0 or minus an error. */
    long (*prepare_thread)(M *);
    /* Runs once a G that exited has left its stack. */
    void (*reap)(G *);
    /* Runs as a G whose time has been read arrives on an M, and as it leaves. */
    void (*meter)(G *, bool is_arriving);
    /* What the leader does while its G is away. It returns once m_has_pending_work. */
    void (*leader_duty)(M *);
    /* Runs on sysmon about once a second while Gs wait for Ps. It may call sched_resize. */
    void (*survey)(void);
    /* Where the calling kernel thread is. NULL if it makes no difference. */
    Location (*locate)(void);
} SchedConfig;

enum { MAX_POLLERS = 32 };
unsigned sched_count_pollers(const SchedConfig *config);

/* Acquires what the scheduler needs, and makes the calling kernel thread the leader, running the G
 * that it returns. Returns NULL if memory is short. */
G *sched_init(const SchedConfig *config);

/* Starts sysmon and a worker, and moves the caller to the worker unless it is pinned. Returns
 * false, with no other kernel thread left, if one could not be made. */
bool sched_start(void);

/* On any M: sets the number of Ps, and says how many processors the process may use. With fewer Ps
 * than processors, no G runs without one. A number that `weft procs` has chosen prevails. */
void sched_resize(unsigned procs, unsigned processors);

/* On any M, for caches that are sharded by P. The caller's shard is a hint: others may share it.
 * The count may grow, up to MAX_PS. */
unsigned sched_shard(void);
unsigned sched_shard_count(void);

/* Waits, up to the deadline, until no G runs on a worker. */
void sched_await_idle(Nanos deadline);

/* Once every G is pinned for good: waits, up to the deadline, until all are at home and the workers
 * sleep. From then on the scheduler's own kernel threads only use futexes and clocks, and end. */
void sched_retire(Nanos deadline);

/* On the leader, once every other G has called g_exit: ends every other kernel thread. Nothing of
 * the runtime but Locks may be used afterwards, until per_run_forget. */
void sched_stop(void);

/* Right even where the caller can be preempted. */
static inline G *g_current(void)
{
    return (G *)arch_context();
}

static inline Context *g_context(G *g)
{
    return (Context *)g;
}

/* Returns a G, or NULL. The room before it is as its last user left it. */
G *g_alloc(void);
void g_free(G *g);

/* On any M: the nth G, dead or alive, or NULL past the last; and how many there are. */
G *g_at(uint32_t index);
uint32_t g_count(void);

/* Runs a G from g_alloc whose Context is ready. */
void g_start(G *g);
noreturn void g_exit(void);

/* Lets other Gs run or, if there are none, other kernel threads. */
void g_yield(void);

/* Answers ATTENTION_PREEMPT. */
void g_preempted(void);

/* Waits for g_wake, which may have come already, or the deadline. Returns true if the deadline has
 * passed. A park can end for no reason, so every caller loops on a condition of its own. */
bool g_park(Nanos deadline);

/* On any M: has every time-out from now on end within `slack`, if that is less than it was. */
void sched_tighten_timers(Nanos slack);

/* On any M, once the condition that `g` waits for holds. A stale G is harmless. */
void g_wake(G *g);

/* The same in a handler that interrupted weft, for the G that is on this M. */
void g_wake_from_handler(G *g);

typedef struct GList {
    G *first, *last;
    _Atomic uint32_t count; /* Peeked at without the list's lock. */
} GList;

/* g_wake in two steps, so that the second can follow the release of a Lock. It empties `list`. */
void g_wake_onto(G *g, GList *list);
void g_ready_all(GList *list);

/* On any M: a hint that a G was about to wait for another, and found that it need not. */
void sched_note_race(void);

/* On any M, before a change of mappings that flushes the TLBs. The kernel interrupts and waits for
 * each processor that runs the process, but no idle one. So nobody spins for a while. */
void sched_note_shootdown(void);

/* On any M: raises one attention bit, and interrupts `g` if it is running. It does not wake it. */
void kick_g(G *g, uint32_t attention);

typedef enum CallKind {
    CALL_BRIEF,     /* Works, but does not wait. */
    CALL_MAY_BLOCK, /* Loses its P to sysmon if it lasts. */
    CALL_BLOCKS,    /* Gives its P up first. */
    CALL_DIRECT,    /* The same, in the place of a park; see call_prefers_direct. It may be cut. */
} CallKind;

/* On a G. Between the two, it may use nothing of the runtime, and no kick arrives unless it is for
 * ATTENTION_SIGNAL or a cross-call, or `may_cut` is set. call_leave may switch. */
void call_enter(CallKind kind, bool may_cut);
void call_leave(void);

/* Call before making again a call that was cut short, in case its M was recalled for other Gs. */
void call_pause(void);

/* Whether the calling G is one of very few that wait for descriptors or sleep, and its P has
 * nothing else to do. The kernel then wakes it sooner than the netpoller would, from a CALL_DIRECT.
 * The second is for a G that waits with others for the clients of one socket. */
bool call_prefers_direct(void);
bool call_prefers_direct_in_pool(void);
bool call_prefers_direct_sleep(Nanos span);

/* Whether the G's direct waits keep finding their input ready, and so give up its P for nothing.
 * Then a try is cheaper. This holds until the G next waits. */
bool call_expects_input(void);

/* Makes the first tries of a call that waits for input, and may let other Gs run in between. Each
 * try returns whether the call is done, and so does this. */
typedef bool Try(void *arg, bool has_given_way);
bool call_try_in_turn(Try *attempt, void *arg);

/* Call once for each such call that waits, in either way. */
void call_note_wait(void);

/* Between call_enter and call_leave: makes the call, unless ATTENTION_SIGNAL is raised. See
 * arch_syscall_unless. */
long call_kernel(long number, const long args[6]);

/* On any M: the processor time that `g` has used. The first has it measured exactly from now on,
 * which makes its switches dearer. */
Nanos cpu_time_read(G *g);
Nanos cpu_time_estimate(G *g);

/* A quick guess at the calling G's time, which errs upward. */
Nanos cpu_time_bound(void);

/* Ms are raw kernel threads that glibc knows nothing of. One mapping holds, from the bottom: a
 * guard, the M's own stack, its signal stack, and the M. */
#include "runtime/mechanism/m.h"

#include <linux/futex.h>
#include <linux/sched.h>
#include <sys/mman.h>

#include "runtime/mechanism/monopoly.h"

enum { SIGNAL_STACK_SIZE = 24 * ARCH_PAGE };
enum { ABOVE_GUARD = M_STACK_SIZE + SIGNAL_STACK_SIZE + ARCH_PAGE };
enum { STARTING, STARTED, FAILED };
_Static_assert(sizeof(M) <= ARCH_PAGE, "an M fits its page");

static const unsigned long THREAD_FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND |
                                          CLONE_THREAD | CLONE_SYSVSEM | CLONE_PARENT_SETTID |
                                          CLONE_CHILD_CLEARTID;

static PER_RUN struct {
    Lock lock;
    M *spent;        /* Free for reuse once the kernel has cleared the tid. */
    char *unguarded; /* A mapping whose guard the kernel refused, for the next try. */
    uint32_t count, peak;
} machines;

PER_RUN M *_Atomic m_newest;

static M *map_m(void)
{
    size_t guard = arch_page_size(), size = guard + ABOVE_GUARD;
    char *base = machines.unguarded ? machines.unguarded : run_pages_map(size);
    if (!base)
        return NULL;
    if (SYS(mprotect, base, guard, PROT_NONE)) {
        machines.unguarded = base;
        return NULL;
    }
    machines.unguarded = NULL;
    M *m = (M *)(base + size - ARCH_PAGE);
    m->cpu.stack = base + guard + M_STACK_SIZE;
    m->cpu.signal_stack = (uintptr_t)m->cpu.stack;
    m->cpu.signal_stack_size = SIGNAL_STACK_SIZE;
    m->number = m_newest ? m_newest->number + 1 : 0;
    m->group = sched.groups;
    m->all_next = m_newest;
    m_newest = m;
    return m;
}

static M *reuse_m(void)
{
    for (M **link = &machines.spent; *link; link = &(*link)->next) {
        M *m = *link;
        if (!atomic_load(&m->tid)) {
            *link = m->next;
            return m;
        }
    }
    return NULL;
}

M *m_new(MKind kind)
{
    M *m = NULL;
    lock_take(&machines.lock);
    if (machines.count < MAX_MS && ((m = reuse_m()) || (m = map_m())) &&
        ++machines.count > machines.peak)
        machines.peak = machines.count;
    lock_drop(&machines.lock);
    if (m) {
        m->kind = kind;
        m->group = &sched.groups[m->number % sched.group_count];
        m->timer_slack = sched.config.timer_slack;
        m->p = NULL;
        m->spinning = false;
        m->is_enrolled = false;
        m->rseq = (struct rseq){.cpu_id = RSEQ_CPU_ID_UNINITIALIZED};
        m->kicks_seen = m->kicks_sent;
        POKE(m->cpu.context, &m->idle);
        POKE(m->cpu.in_program, 0);
        POKE(m->run.cpu_mark, 0);
        POKE(m->run.unmarked, 0);
        POKE(m->start_result, STARTING);
        POKE(m->pending_work, 0);
    }
    return m;
}

static void discard(M *m)
{
    lock_take(&machines.lock);
    machines.count--;
    m->next = machines.spent;
    machines.spent = m;
    lock_drop(&machines.lock);
}

void m_adopt_caller(M *m)
{
    POKE(m->tid, (int)SYS(gettid, 0));
    arch_cpu_install(&m->cpu);
    monopoly_wake(m);
}

static void thread_main(void *arg)
{
    M *m = arg;
    arch_cpu_install(&m->cpu);
    monopoly_wake(m);
    if (m->kind == M_WORKER)
        monopoly_enroll(m);
    bool is_prepared = sched.config.prepare_thread(m) == 0;
    atomic_store(&m->start_result, is_prepared ? STARTED : FAILED);
    word_wake(&m->start_result);
    if (is_prepared || m->kind == M_WORKER)
        m->body(m);
    m_exit(m);
}

bool m_start_async(M *m, void (*body)(M *))
{
    uint64_t all = ~0UL, mask;
    m->body = body;
    lock_take(&machines.lock);
    /* The child has its creator's Cpu until it installs its own, so it must take no signal. */
    SYS(rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof mask);
    long tid = arch_clone_thread(THREAD_FLAGS, m->cpu.stack, &m->tid, thread_main, m);
    SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    lock_drop(&machines.lock);
    if (tid < 0)
        discard(m);
    return tid > 0;
}

bool m_start(M *m, void (*body)(M *))
{
    if (!m_start_async(m, body))
        return false;
    while (atomic_load(&m->start_result) == STARTING)
        word_wait(&m->start_result, STARTING, FOREVER);
    return m_is_prepared(m);
}

bool m_is_prepared(M *m)
{
    return atomic_load(&m->start_result) == STARTED;
}

void m_exit(M *m)
{
    discard(m);
    monopoly_sleep(m);
    SYS(exit, 0);
    __builtin_unreachable();
}

void m_bury(M *m)
{
    POKE(m->in_call, false);
    POKE(m->cpu.context, &m->idle);
    if (m != sched.leader)
        discard(m);
}

void m_join(M *m, int tid)
{
    /* The kernel wakes one waiter, with a shared futex. */
    while (tid && atomic_load(&m->tid) == tid)
        SYS(futex, &m->tid, FUTEX_WAIT, tid);
    SYS(futex, &m->tid, FUTEX_WAKE, INT32_MAX);
}

M *m_first(void)
{
    return m_newest;
}

M *m_after(M *m)
{
    return m && m->all_next ? m->all_next : m_first();
}

M *m_lock_all(void)
{
    lock_take(&machines.lock);
    return m_newest;
}

void m_unlock_all(void)
{
    lock_drop(&machines.lock);
}

uint64_t m_peak_count(void)
{
    return machines.peak;
}

M *m_leader(void)
{
    return sched.leader;
}

int m_tid(M *m)
{
    return PEEK(m->tid);
}

int m_processor(M *m)
{
    return (int)__atomic_load_n(&m->rseq.cpu_id, __ATOMIC_RELAXED);
}

G *m_running(M *m)
{
    Context *context = PEEK(m->cpu.context);
    return context == &m->idle ? NULL : (G *)context;
}

bool m_is_in_call(M *m)
{
    return PEEK(m->in_call);
}

void *m_local(M *m)
{
    return m->local;
}

M *m_start_service(void (*body)(M *))
{
    M *m = m_new(M_SERVICE);
    return m && m_start(m, body) ? m : NULL;
}

bool m_has_pending_work(M *m)
{
    return atomic_load(&m->pending_work);
}

void m_sleep(M *m, Nanos deadline)
{
    word_wait(&m->pending_work, 0, deadline);
}

long m_wait_in_call(M *m, long number, const long args[6])
{
    monopoly_sleep(m);
    long result = arch_syscall_unless(number, args, &m->pending_work, ~0U);
    monopoly_wake(m);
    return result;
}

/* An M registers a Thread's area with the kernel as the G arrives, and unregisters it as the G
 * leaves. The kernel does the rest: weft interrupts the program only with real signals, each of
 * which aborts a critical section.
 *
 * That makes a switch dear, so glibc's areas stay dormant while only glibc can find them. It reads
 * the negative `cpu_id` as no area, and registers none for new threads either. */
#include "shim/calls/threads/rseq.h"

#include <linux/rseq.h>

#include "runtime/view.h"
#include "shim/core/thread/binding.h"

#define PROVIDING_PAUSE (100 * MICROSECOND)

enum { SIZE_MIN = 32 };

typedef struct Rseq {
    uintptr_t area;
    uint32_t signature, size : 29;
    bool is_libcs : 1; /* Its area is glibc's, or will be once glibc has started it. */
    bool is_live : 1;
    bool is_left_at_home : 1;
} Rseq;

DEFINE_PART(Rseq, rseq_of, Thread, parts.rseq)

_Atomic bool rseq_is_reachable;
PER_RUN _Atomic bool rseq_is_in_use;

static Rseq libc_area(void)
{
    return (Rseq){.area = arch_tls() + libc_rseq_offset,
                  .signature = ARCH_RSEQ_SIGNATURE,
                  .size = libc_rseq_size < SIZE_MIN ? SIZE_MIN : libc_rseq_size,
                  .is_libcs = true};
}

static bool libc_has_areas(void)
{
    return &libc_rseq_size && libc_rseq_size;
}

int rseq_read_processor(void)
{
    const char *thread_pointer = __builtin_thread_pointer();
    return libc_has_areas()
               ? (int)((const volatile struct rseq *)(thread_pointer + libc_rseq_offset))->cpu_id
               : -1;
}

static long tell_kernel(const Rseq *rseq, int flags)
{
    return SYS(rseq, rseq->area, rseq->size, flags, rseq->signature);
}

/* The kernel refuses a second area. */
static bool has_unknown_area(void)
{
    static struct rseq area;
    const Rseq probe = {.area = (uintptr_t)&area, .size = sizeof area};
    long error = tell_kernel(&probe, 0);
    if (!error)
        tell_kernel(&probe, RSEQ_FLAG_UNREGISTER);
    return error == -EINVAL;
}

bool rseq_adopt_first(Thread *thread)
{
    Rseq rseq = libc_has_areas() ? libc_area() : (Rseq){0};
    if (!rseq.area || tell_kernel(&rseq, RSEQ_FLAG_UNREGISTER))
        return !has_unknown_area();
    *rseq_of(thread) = rseq;
    return true;
}

static bool is_dormant(const Rseq *rseq)
{
    return rseq->area && !rseq->is_live;
}

void rseq_hand_back(Thread *thread)
{
    if (is_dormant(rseq_of(thread)))
        tell_kernel(rseq_of(thread), 0);
}

void rseq_inherit(Thread *child, Thread *parent)
{
    rseq_of(child)->is_libcs = rseq_of(parent)->is_libcs;
}

/* Only from here on: glibc has just marked the area as missing, unless it registered it. */
void rseq_note_start(Thread *thread)
{
    if (rseq_of(thread)->is_libcs && !rseq_of(thread)->area)
        *rseq_of(thread) = libc_area();
    rseq_settle(thread);
}

/* A kernel thread has one area, which the monopoly has been using. Reading the G's time has it
 * metered from now on. */
static COLD void awaken(Thread *thread)
{
    rseq_is_in_use = true;
    monopoly_forbid();
    monopoly_withdraw();
    cpu_time_read(thread_g(thread));
    if (is_dormant(rseq_of(thread)))
        rseq_of(thread)->is_live = !tell_kernel(rseq_of(thread), 0);
}

void rseq_settle(Thread *thread)
{
    if (UNLIKELY(rseq_is_reachable) && is_dormant(rseq_of(thread)))
        awaken(thread);
}

bool rseq_stays_at_home(Thread *thread)
{
    const unsigned both = BOUND_FILTER | BOUND_WATCHED;
    return rseq_of(thread)->is_live && (thread_bound(thread) & both) == both;
}

void rseq_meter(G *g, bool is_arriving)
{
    Rseq *rseq = rseq_of(thread_of(g));
    if (!rseq->is_live)
        return;
    if (!is_arriving && m_current() == home_of(g))
        rseq->is_left_at_home = rseq_stays_at_home(thread_of(g));
    if (rseq->is_left_at_home)
        return;
    monopoly_withdraw();
    tell_kernel(rseq, is_arriving ? 0 : RSEQ_FLAG_UNREGISTER);
}

/* With any area that the Thread has in place, the kernel can give the answer. */
long sys_rseq(Call *call)
{
    const long *arg = call->arg;
    awaken(call->thread);
    long error = SYS(rseq, arg[0], arg[1], arg[2], arg[3]);
    if (!error && arg[2] & RSEQ_FLAG_UNREGISTER)
        *rseq_of(call->thread) = (Rseq){0};
    else if (!error)
        *rseq_of(call->thread) =
            (Rseq){.area = arg[0],
                   .signature = arg[3],
                   .size = arg[1],
                   .is_libcs = libc_has_areas() && (uintptr_t)arg[0] == libc_area().area,
                   .is_live = true};
    return error;
}

static bool may_run_unsettled(Thread *thread)
{
    return atomic_load(&thread->tid) && atomic_load(thread_attention(thread)) & ATTENTION_PREEMPT &&
           !g_is_waiting(thread_g(thread));
}

/* Returns once no Thread can run the program without its area. Strict seccomp would answer the
 * attempt by killing the thread. */
long sys_provide_rseq(Call *call)
{
    static PER_RUN _Atomic bool is_done;
    if (is_done)
        return 0;
    FOR_EACH_THREAD (thread)
        if (!(thread_bound(thread) & BOUND_STRICT))
            kick_g(thread_g(thread), ATTENTION_PREEMPT);
    FOR_EACH_THREAD (thread) {
        while (thread != call->thread && may_run_unsettled(thread)) {
            g_park(clock_now() + PROVIDING_PAUSE);
            if (may_run_unsettled(thread))
                kick_g(thread_g(thread), ATTENTION_PREEMPT);
        }
    }
    is_done = true;
    return 0;
}

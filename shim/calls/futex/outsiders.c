/* An outsider is counted before it can wait, and a waker reads the count after it has changed the
 * word. So the waker asks the kernel too, or the kernel sees the change. */
#include "shim/calls/futex/outsiders.h"

#include <linux/futex.h>

#include "shim/core/hidden/hidden.h"
#include "shim/core/thread/binding.h"

/* Most guests exec sooner than this, and cost no search. */
#define WATCH_PERIOD (2 * MILLISECOND)

static PER_RUN struct {
    OWN_LINE _Atomic uint32_t count;
    _Atomic bool has_stayed, are_admitted, has_emptied_conditions, has_usher;
    _Atomic uint32_t use_conditions;
    OWN_LINE _Atomic uint32_t guests;
} outsiders;

void outsiders_enter(void)
{
    outsiders.count++;
}

void outsiders_leave(void)
{
    outsiders.count--;
}

void outsiders_enter_for_good(void)
{
    outsiders_enter();
    if (atomic_exchange(&outsiders.has_stayed, true))
        outsiders_leave();
}

bool outsiders_may_wait(void)
{
    return UNLIKELY(atomic_load(&outsiders.count));
}

int outsiders_wake(FutexKey key, int most, uint32_t bitset)
{
    if (!outsiders_may_wait() || most <= 0)
        return 0;
    int operation = FUTEX_WAKE_BITSET | (key & KEY_NOT_PRIVATE ? 0 : FUTEX_PRIVATE_FLAG);
    long count = SYS(futex, key_word(key), operation, most, NULL, NULL, bitset);
    return count < 0 ? 0 : (int)count;
}

void outsiders_note_condition(void)
{
    if (!atomic_exchange(&outsiders.use_conditions, true))
        word_wake(&outsiders.use_conditions);
}

bool outsiders_use_conditions(void)
{
    return UNLIKELY(atomic_load(&outsiders.use_conditions));
}

/* Those who wait in weft's table return as if signalled, and wait again in glibc's way. */
static void empty_conditions(void)
{
    if (outsiders_use_conditions() && !atomic_exchange(&outsiders.has_emptied_conditions, true))
        futex_release_all();
}

static bool is_stale(const FutexWait *wait, FutexKey key)
{
    uint32_t value;
    return !arch_load32(key_word(key), &value) && value != wait->expected;
}

/* Makes up for wake-ups that went to the kernel alone: ends each wait whose word has changed. */
static void catch_up(void)
{
    GList woken = {0};
    FOR_EACH_THREAD (thread) {
        FutexWait *wait = &futex_of(thread)->wait;
        FutexKey key = atomic_load(&wait->key);
        if (!key || key & KEY_PI)
            continue;
        Bucket *bucket = bucket_lock(key);
        if (PEEK(wait->key) == key && is_stale(wait, key))
            bucket_release(bucket, wait, &woken);
        lock_drop(&bucket->lock);
    }
    g_ready_all(&woken);
}

void outsiders_begin_visit(void)
{
    outsiders_enter();
    /* A filter may forbid the bell, and in a sealed process nobody answers it. */
    if (!outsiders.guests++ && !(thread_bound(thread_current()) & BOUND_FILTER))
        bell_ring();
}

void outsiders_end_visit(void)
{
    outsiders.guests--;
    outsiders_leave();
    empty_conditions();
    catch_up();
}

Nanos outsiders_watch(Nanos due)
{
    empty_conditions();
    if (!outsiders.guests)
        return FOREVER;
    Nanos now = clock_now();
    if (now >= due)
        catch_up();
    else if (due != FOREVER)
        return due;
    /* However many Threads there are, the searches take a tenth of the time at most. */
    return now + WATCH_PERIOD + (clock_now() - now) * 10;
}

/* A wait may end for no reason, so each of those in the table is made again, in the kernel. */
void outsiders_admit(void)
{
    outsiders_enter_for_good();
    if (!atomic_exchange(&outsiders.are_admitted, true))
        futex_release_all();
}

/* A helper may have none of weft's descriptors, so only a futex can bring word from it. */
static void usher(M *m)
{
    const long args[6] = {(long)&outsiders.use_conditions, FUTEX_WAIT_PRIVATE, false};
    while (!outsiders_use_conditions() && !m_has_pending_work(m))
        m_wait_in_call(m, SYS_futex, args);
    empty_conditions();
}

/* Failing that, everyone goes over to glibc's conditions at once. */
static void start_usher(void *unused)
{
    (void)unused;
    if (is_sealed() || !m_start_service(usher)) {
        outsiders.use_conditions = true;
        empty_conditions();
    }
}

void outsiders_admit_helper(void)
{
    outsiders_admit();
    if (!atomic_exchange(&outsiders.has_usher, true))
        sysmon_run(start_usher, NULL);
}

bool outsiders_are_admitted(void)
{
    return UNLIKELY(atomic_load(&outsiders.are_admitted));
}

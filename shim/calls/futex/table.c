/* A bucket lists its keys, and each key has a ring of waiters in order of priority and arrival. So
 * a crowd on one futex costs nothing to another in the same bucket. */
#include "shim/calls/futex/table.h"

#include "shim/core/call/wait.h"
#include "shim/core/thread/binding.h"

enum { BUCKET_BITS = 16 };

static PER_RUN Bucket *buckets;

bool futex_table_init(void)
{
    buckets = run_pages_map(sizeof(Bucket) << BUCKET_BITS);
    return buckets;
}

static size_t bucket_index(FutexKey key)
{
    return hash_bits(key >> 2, BUCKET_BITS);
}

static Bucket *bucket_of(FutexKey key)
{
    return &buckets[bucket_index(key)];
}

/* A handler may fork at any point in the caller, and the child has no table. */
bool futex_table_may_have(FutexKey key)
{
    Bucket *table = __atomic_load_n(&buckets, __ATOMIC_RELAXED);
    return table && __atomic_load_n(&table[bucket_index(key)].keys, __ATOMIC_SEQ_CST);
}

Bucket *bucket_lock(FutexKey key)
{
    Bucket *bucket = bucket_of(key);
    lock_take(&bucket->lock);
    return bucket;
}

void bucket_lock_two(FutexKey a, FutexKey b, Bucket **for_a, Bucket **for_b)
{
    Bucket *first = *for_a = bucket_of(a), *second = *for_b = bucket_of(b);
    lock_take(&(first < second ? first : second)->lock);
    if (first != second)
        lock_take(&(first < second ? second : first)->lock);
}

void bucket_unlock_two(Bucket *a, Bucket *b)
{
    lock_drop(&a->lock);
    if (a != b)
        lock_drop(&b->lock);
}

static FutexWait **link_to(Bucket *bucket, FutexKey key)
{
    FutexWait **link = &bucket->keys;
    while (*link && PEEK((*link)->key) != key)
        link = &(*link)->next_key;
    return link;
}

FutexWait *bucket_first(Bucket *bucket, FutexKey key)
{
    return *link_to(bucket, key);
}

static int priority_of(const FutexWait *wait)
{
    return wait->thread ? thread_priority(wait->thread) : INT8_MIN;
}

/* Returns the wait that `wait` goes before, in a ring that is not empty. As in the kernel, that is
 * the first of a lower real-time priority. */
static COLD FutexWait *place_by_priority(FutexWait **link, FutexWait *wait)
{
    FutexWait *first = *link, *behind = first;
    while (priority_of(behind->previous) < priority_of(wait)) {
        if ((behind = behind->previous) == first) {
            wait->next_key = first->next_key;
            *link = wait;
            break;
        }
    }
    return behind;
}

void bucket_add(Bucket *bucket, FutexKey key, FutexWait *wait, Thread *thread)
{
    FutexWait **link = link_to(bucket, key), *first = *link;
    wait->thread = thread;
    POKE(wait->key, key);
    if (first) {
        FutexWait *behind = UNLIKELY(bind_has_priorities()) ? place_by_priority(link, wait) : first;
        wait->next = behind;
        wait->previous = behind->previous;
        wait->previous->next = behind->previous = wait;
    } else {
        wait->next = wait->previous = *link = wait;
        wait->next_key = NULL;
    }
}

static void unlink_wait(Bucket *bucket, FutexWait *wait)
{
    FutexWait **link = link_to(bucket, PEEK(wait->key));
    if (wait->next == wait) {
        *link = wait->next_key;
        return;
    }
    wait->previous->next = wait->next;
    wait->next->previous = wait->previous;
    if (*link == wait) {
        wait->next->next_key = wait->next_key;
        *link = wait->next;
    }
}

void bucket_move(Bucket *from, FutexWait *wait, Bucket *to, FutexKey key)
{
    unlink_wait(from, wait);
    bucket_add(to, key, wait, wait->thread);
}

void bucket_replace(Bucket *bucket, FutexWait *from, FutexWait *to)
{
    *to = *from;
    if (!PEEK(from->key))
        return;
    FutexWait **link = link_to(bucket, PEEK(from->key));
    if (from->next == from)
        to->next = to->previous = to;
    to->previous->next = to->next->previous = to;
    if (*link == from)
        *link = to;
}

void bucket_release(Bucket *bucket, FutexWait *wait, GList *woken)
{
    Thread *thread = wait->thread;
    unlink_wait(bucket, wait);
    atomic_store_explicit(&wait->key, 0, memory_order_release); /* Pairs with futex_await. */
    chaos_window();
    if (LIKELY(thread))
        g_wake_onto(thread_g(thread), woken);
}

int bucket_wake(Bucket *bucket, FutexKey key, int most, uint32_t bitset, GList *woken)
{
    FutexWait *wait = bucket_first(bucket, key), *last = wait ? wait->previous : NULL;
    int count = 0;
    while (wait && count < most) {
        FutexWait *next = wait == last ? NULL : wait->next;
        if (wait->bitset & bitset) {
            count += wait->thread != NULL;
            bucket_release(bucket, wait, woken);
        }
        wait = next;
    }
    return count;
}

/* A requeue can change the key until its bucket is locked. */
COLD bool futex_withdraw(FutexWait *wait)
{
    for (FutexKey key; (key = atomic_load(&wait->key));) {
        Bucket *bucket = bucket_lock(key);
        bool is_here = PEEK(wait->key) == key;
        if (is_here) {
            unlink_wait(bucket, wait);
            POKE(wait->key, 0);
        }
        lock_drop(&bucket->lock);
        if (is_here)
            return true;
    }
    return false;
}

COLD void futex_release_all(void)
{
    GList woken = {0};
    for (Bucket *bucket = buckets; bucket < buckets + (1 << BUCKET_BITS); bucket++) {
        lock_take(&bucket->lock);
        for (FutexWait **link = &bucket->keys; *link;)
            if (PEEK((*link)->key) & KEY_PI)
                link = &(*link)->next_key;
            else
                bucket_release(bucket, *link, &woken);
        lock_drop(&bucket->lock);
    }
    g_ready_all(&woken);
}

long futex_await(Thread *thread, Deadline deadline)
{
    do {
        long error = thread_wait(thread, deadline);
        if (UNLIKELY(error))
            return futex_withdraw(&futex_of(thread)->wait) ? error : 0;
    } while (atomic_load(&futex_of(thread)->wait.key));
    return 0;
}

/* A Lock for data that every P reads and few write. A reader writes nothing: it copies what it
 * needs, and trusts the copy only if no writer has come meanwhile. If one has, it takes the lock.
 * Not for handlers that interrupted weft. */
#pragma once

#include "runtime/lock.h"

typedef struct SeqLock {
    Lock lock;
    _Atomic uint32_t version; /* Odd while it is held. */
} SeqLock;

static inline void seqlock_take(SeqLock *seqlock)
{
    lock_take(&seqlock->lock);
    POKE(seqlock->version, PEEK(seqlock->version) + 1);
    atomic_thread_fence(memory_order_release); /* Pairs with seqlock_is_unchanged. */
}

static inline void seqlock_drop(SeqLock *seqlock)
{
    /* Pairs with seqlock_version. */
    atomic_store_explicit(&seqlock->version, PEEK(seqlock->version) + 1, memory_order_release);
    lock_drop(&seqlock->lock);
}

/* While it is held, this is a version that has passed. */
static inline uint32_t seqlock_version(SeqLock *seqlock)
{
    return atomic_load(&seqlock->version) & ~1U;
}

static inline bool seqlock_is_unchanged(SeqLock *seqlock, uint32_t version)
{
    atomic_thread_fence(memory_order_acquire); /* Pairs with seqlock_take. */
    return PEEK(seqlock->version) == version;
}

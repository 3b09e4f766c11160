/* The queues of Threads that wait on futexes. On any M. */
#pragma once

#include "shim/base/deadline.h"
#include "shim/core/thread/thread.h"

/* A key is a futex's address and these. The kernel, too, keeps the kinds apart. */
enum { KEY_NOT_PRIVATE = 1, KEY_PI = 2 };
typedef uintptr_t FutexKey;

/* A Thread's place in the futex table. */
typedef struct FutexWait {
    _Atomic uintptr_t key; /* 0 unless it is queued. */
    struct FutexWait *next, *previous, *next_key;
    Thread *thread; /* NULL while it may have been abandoned; see condition.c. */
    uint32_t bitset, expected;
} FutexWait;

typedef struct ThreadFutex {
    FutexWait wait;
    _Atomic uint32_t surrogate; /* See inherit.c. */
    _Atomic bool has_pi_waiters, uses_pi_mutexes;
    _Atomic bool is_cancel_asked; /* Since it last looked; see condition.c. */
    bool keeps_home;              /* Under the Thread's lock. */
} ThreadFutex;

DEFINE_PART(ThreadFutex, futex_of, Thread, parts.futex)

typedef struct Bucket {
    Lock lock;
    FutexWait *keys; /* The first waiter of each key. */
} Bucket;

bool futex_table_init(void);

/* False if nothing waits there. It takes no lock, so code that runs as the program may call it. */
bool futex_table_may_have(FutexKey key);

Bucket *bucket_lock(FutexKey key);
void bucket_lock_two(FutexKey a, FutexKey b, Bucket **for_a, Bucket **for_b);
void bucket_unlock_two(Bucket *a, Bucket *b);

/* The rest need the key's bucket locked. */
void bucket_add(Bucket *bucket, FutexKey key, FutexWait *wait, Thread *thread);
FutexWait *bucket_first(Bucket *bucket, FutexKey key);
void bucket_move(Bucket *from, FutexWait *wait, Bucket *to, FutexKey key);

/* Copies a wait, and queues the copy in its place if it has one. */
void bucket_replace(Bucket *bucket, FutexWait *from, FutexWait *to);

/* Takes a waiter off its queue, which ends its wait. */
void bucket_release(Bucket *bucket, FutexWait *wait, GList *woken);

/* Releases up to `most` waiters that share a bit with `bitset`, and counts them. One without a
 * Thread is released besides. */
int bucket_wake(Bucket *bucket, FutexKey key, int most, uint32_t bitset, GList *woken);

/* With no bucket locked: takes a wait off its queue. Returns false if it was released first. */
bool futex_withdraw(FutexWait *wait);

/* With no bucket locked: ends every wait, but for those on priority-inheriting locks. */
void futex_release_all(void);

/* On a queued Thread, with no bucket locked: returns 0 once released, else -EINTR or -ETIMEDOUT. */
long futex_await(Thread *thread, Deadline deadline);

static inline FutexKey key_for(long address, bool is_private)
{
    return (FutexKey)address | (is_private ? 0 : KEY_NOT_PRIVATE);
}

static inline uint32_t *key_word(FutexKey key)
{
    return (uint32_t *)(key & ~(FutexKey)(KEY_NOT_PRIVATE | KEY_PI));
}

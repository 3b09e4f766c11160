/* Moves on raw futexes. The kernel wakes waiters of one priority in the order in which they came.
 */
#include "differential.h"

#include <linux/futex.h>

static uint32_t words[3];

/* Seldom a stale value. */
static uint32_t pick_value(long word)
{
    return words[word] + ONE_IN(10);
}

static long futex(long word, int operation, long value, const void *limit, long other, long last)
{
    return note_result(syscall(SYS_futex, &words[word], operation | FUTEX_PRIVATE_FLAG, value,
                               limit, &words[other], last));
}

static void wait_on_one(long word, long other)
{
    int patience = pick_patience(), bits = random_below(4);
    uint32_t value = pick_value(word);
    bool is_realtime = ONE_IN(2);
    self->claims.words = 1U << word;
    note("futex wait %ld value=%u bits=%d patience=%d", word, value, bits, patience);
    if (bits)
        futex(word, FUTEX_WAIT_BITSET | (is_realtime ? FUTEX_CLOCK_REALTIME : 0), value,
              DEADLINE(is_realtime ? CLOCK_REALTIME : CLOCK_MONOTONIC, patience), other, bits);
    else
        futex(word, FUTEX_WAIT, value, TIME_OUT(patience), other, 0);
}

static void wait_on_two(long word, long other)
{
    int patience = pick_patience();
    struct futex_waitv list[2] = {
        {pick_value(word), (uintptr_t)&words[word], FUTEX_32 | FUTEX_PRIVATE_FLAG, 0},
        {words[other], (uintptr_t)&words[other], FUTEX_32 | FUTEX_PRIVATE_FLAG, 0}};
    self->claims.words = 1U << word | 1U << other;
    note("futex_waitv %ld %ld value=%llu patience=%d", word, other, list->val, patience);
    note_result(
        syscall(SYS_futex_waitv, list, 2, 0, DEADLINE(CLOCK_MONOTONIC, patience), CLOCK_MONOTONIC));
}

static void wake(long word, long other)
{
    int count = random_below(4), bits = random_below(4);
    words[word] += ONE_IN(3);
    note("futex wake %ld value=%u count=%d bits=%d", word, words[word], count, bits);
    futex(word, bits ? FUTEX_WAKE_BITSET : FUTEX_WAKE, count, NULL, other, bits);
}

/* Only to a word without waiters. Those that move go behind others or keep their places, depending
 * on whether the two words share a bucket of the kernel's hash table. */
static void requeue(long word, long other)
{
    FOR_EACH_ACTOR (actor) {
        if (actor->claims.words >> other & 1) {
            wake(other, word);
            return;
        }
    }
    FOR_EACH_ACTOR (actor)
        actor->claims.words |= (actor->claims.words >> word & 1) << other;
    long woken = random_below(2), moved = random_below(3);
    uint32_t value = pick_value(word);
    int operation = ONE_IN(3) ? FUTEX_REQUEUE : FUTEX_CMP_REQUEUE;
    note("futex requeue %ld to %ld op=%d value=%u woken=%ld moved=%ld", word, other, operation,
         value, woken, moved);
    futex(word, operation, woken, (void *)moved, other, value);
}

bool futex_move(void)
{
    static void (*const moves[])(long, long) = {wait_on_one, wait_on_one, wait_on_two, wake,
                                                wake,        wake,        requeue};
    long word = random_below(COUNT_OF(words)), other = random_below(COUNT_OF(words));
    if (word == other)
        return false;
    PICK(moves)(word, other);
    return true;
}

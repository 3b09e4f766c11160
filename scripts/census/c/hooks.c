/* What the compiler calls, under -fsanitize=thread, for each of the library's loads and stores. */
#include "scripts/census/c/intercept.h"
#include "scripts/census/c/tally.h"

/* Processor time, with the instructions around it. */
enum { ACCESS_TIME = 1, ATOMIC_TIME = 4, RELAX_TIME = 30 };

static inline void note_read(const volatile void *address)
{
    size_t offset = (uintptr_t)address - (uintptr_t)sched.ps;
    running.now += ACCESS_TIME;
    if (offset < MAX_PS * sizeof(P) && tally.follows_writes)
        tally_look(&sched.ps[offset / sizeof(P)]);
}

static inline void note_write(const volatile void *address, Nanos time, uint32_t code)
{
    running.now += time;
    tally_write((uintptr_t)address, code, false);
}

static void note_writes(const void *start, size_t size, uint32_t code)
{
    for (uintptr_t at = (uintptr_t)start; at < (uintptr_t)start + size;
         at = (at | (ARCH_CACHE_LINE - 1)) + 1)
        note_write((void *)at, ACCESS_TIME, code);
}

#define DEFINE_ACCESSES(size)                     \
    void __tsan_read##size(void *address)         \
    {                                             \
        note_read(address);                       \
    }                                             \
    void __tsan_write##size(void *address)        \
    {                                             \
        note_write(address, ACCESS_TIME, CALLER); \
    }

DEFINE_ACCESSES(1)
DEFINE_ACCESSES(2)
DEFINE_ACCESSES(4)
DEFINE_ACCESSES(8)
DEFINE_ACCESSES(16)

void __tsan_read_range(void *start, size_t size)
{
    (void)size;
    note_read(start);
}

void __tsan_write_range(void *start, size_t size)
{
    note_writes(start, size, CALLER);
}

/* One kernel thread runs at a time, and is interrupted only in core_pause and core_wait. So plain
 * accesses are atomic, and in order. */
#define DEFINE_UPDATE(bits, name, result)                                                   \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *word, uint##bits##_t value) \
    {                                                                                       \
        uint##bits##_t old = *word;                                                         \
        *word = (result);                                                                   \
        note_write(word, ATOMIC_TIME, CALLER);                                              \
        return old;                                                                         \
    }

/* One that fails takes the line all the same. */
#define DEFINE_SWAP(bits, name)                                                       \
    bool __tsan_atomic##bits##_##name(uint##bits##_t *word, uint##bits##_t *expected, \
                                      uint##bits##_t desired)                         \
    {                                                                                 \
        bool is_expected = *word == *expected;                                        \
        *(is_expected ? word : expected) = is_expected ? desired : *word;             \
        note_write(word, ATOMIC_TIME, CALLER);                                        \
        return is_expected;                                                           \
    }

#define DEFINE_ATOMICS(bits)                                                     \
    uint##bits##_t __tsan_atomic##bits##_load(const uint##bits##_t *word)        \
    {                                                                            \
        note_read(word);                                                         \
        return *word;                                                            \
    }                                                                            \
    void __tsan_atomic##bits##_store(uint##bits##_t *word, uint##bits##_t value) \
    {                                                                            \
        *word = value;                                                           \
        note_write(word, ACCESS_TIME, CALLER);                                   \
    }                                                                            \
    DEFINE_UPDATE(bits, exchange, value)                                         \
    DEFINE_UPDATE(bits, fetch_add, (old + value))                                \
    DEFINE_UPDATE(bits, fetch_sub, (old - value))                                \
    DEFINE_UPDATE(bits, fetch_and, (old & value))                                \
    DEFINE_UPDATE(bits, fetch_or, (old | value))                                 \
    DEFINE_UPDATE(bits, fetch_xor, (old ^ value))                                \
    DEFINE_SWAP(bits, compare_exchange_strong)                                   \
    DEFINE_SWAP(bits, compare_exchange_weak)

DEFINE_ATOMICS(8)
DEFINE_ATOMICS(16)
DEFINE_ATOMICS(32)
DEFINE_ATOMICS(64)

void __tsan_atomic_thread_fence(void)
{
    running.now += ATOMIC_TIME;
}

void __tsan_atomic_signal_fence(void)
{
}

void __tsan_init(void)
{
}

/* These are assembly, which the compiler does not instrument. */
void *__real_memcpy(void *to, const void *from, size_t size);
void *__real_memset(void *to, int byte, size_t size);
long __real_arch_copy(void *to, const void *from, size_t size);
long __real_arch_cas32(uint32_t *address, uint32_t *expected, uint32_t desired);

void *__wrap_memcpy(void *to, const void *from, size_t size)
{
    note_writes(to, size, CALLER);
    return __real_memcpy(to, from, size);
}

void *__wrap_memset(void *to, int byte, size_t size)
{
    note_writes(to, size, CALLER);
    return __real_memset(to, byte, size);
}

long __wrap_arch_copy(void *to, const void *from, size_t size)
{
    note_writes(to, size, CALLER);
    return __real_arch_copy(to, from, size);
}

long __wrap_arch_cas32(uint32_t *address, uint32_t *expected, uint32_t desired)
{
    note_write(address, ATOMIC_TIME, CALLER);
    return __real_arch_cas32(address, expected, desired);
}

/* So are the monopoly's stores, so there is none. */
void __wrap_monopoly_init(void)
{
}

void census_lock_taken(const void *lock)
{
    if (running.core)
        running.core->locks_held++;
    tally_write((uintptr_t)lock, CALLER, true);
}

void census_lock_dropped(void)
{
    if (running.core && running.core->locks_held)
        running.core->locks_held--;
}

void census_relax(void)
{
    running.now += RELAX_TIME;
    core_pause();
}

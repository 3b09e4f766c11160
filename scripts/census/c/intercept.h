/* The census build reads this before each of the library's files. It reroutes the inline functions
 * that neither the compiler's hooks nor the linker's wrappers can reach. */
#pragma once

#include "arch/arch.h"

long census_syscall(long number, long a, long b, long c, long d, long e, long f);
long census_syscall_unless(long number, const long args[6], const _Atomic uint32_t *flag,
                           uint32_t bits);
void census_relax(void);
void census_lock_taken(const void *lock);
void census_lock_dropped(void);

#ifdef CENSUS_SUBJECT
#define arch_syscall census_syscall
#define arch_syscall_unless census_syscall_unless
#define arch_relax census_relax

#include "runtime/lock.h"

static inline void census_lock_take(Lock *lock)
{
    lock_take(lock);
    census_lock_taken(lock);
}

static inline void census_lock_drop(Lock *lock)
{
    lock_drop(lock);
    census_lock_dropped();
}

#define lock_take census_lock_take
#define lock_drop census_lock_drop
#endif

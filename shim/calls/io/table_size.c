/* The table doubles to make room for a number. Unless the program chooses one, the kernel gives out
 * the lowest that is free, so a table has outgrown a size only if that very number has been open.
 */
#include "shim/calls/io/table_size.h"

#include <fcntl.h>
#include <sys/select.h>

#include "shim/core/call/real.h"
#include "shim/core/files/files.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/thread/binding.h"

static PER_RUN _Atomic unsigned known_size;

void table_size_init(unsigned size)
{
    /* A blocked accept or open reserves a number, which then looks closed while higher ones are
     * given out. So at least a whole fd_set is always examined. */
    known_size = size > FD_SETSIZE ? size : FD_SETSIZE;
}

void table_size_note_chosen(long fd)
{
    for (unsigned size = known_size; fd >= size;)
        atomic_compare_exchange_weak(&known_size, &size, 2U << (31 - __builtin_clz(fd)));
}

/* In doubt it says yes, since too large a size only leaves select to the kernel's. */
static bool is_open(Thread *thread, unsigned fd)
{
    while (hidden_is((int)fd)) /* The program would have been given the next. */
        fd++;
    return thread_bound(thread) & (BOUND_FILTER | BOUND_FILES) ||
           TRY(thread, fcntl, fd, F_GETFD) != -EBADF;
}

/* Reads the size again after each look, since a close that came first has moved it. */
unsigned table_size_clamp(Thread *thread, unsigned count)
{
    /* The usual count is one more than an open descriptor, which settles the matter. */
    if (known_size < count && !hidden_is((int)count - 1) && is_open(thread, count - 1))
        table_size_note_chosen(count - 1);
    for (unsigned size; (size = known_size) < count && !files_may_close_unseen();) {
        if (is_open(thread, size))
            table_size_note_chosen(size);
        else if (known_size == size)
            return size;
    }
    return count;
}

void table_size_note_closing(Thread *thread, unsigned first, unsigned last)
{
    if (UNLIKELY(last >= PEEK(known_size)) && (first != last || !(last & (last - 1))))
        table_size_clamp(thread, last < INT32_MAX ? last + 1 : INT32_MAX);
}

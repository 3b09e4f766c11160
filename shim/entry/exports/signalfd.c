#include <sys/signalfd.h>

#include "shim/base/export.h"
#include "shim/core/signal/expose.h"

/* Most programs make theirs before their first thread, when the gate cannot see it. */
EXPORT int signalfd(int fd, const sigset_t *set, int flags)
{
    int result = NEXT(signalfd)(fd, set, flags);
    if (result >= 0)
        signalfd_signals |= *(const SignalSet *)set;
    return result;
}

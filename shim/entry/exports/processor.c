/* glibc reads the processor's number from the thread's rseq area, which weft may leave dormant. The
 * M's own area then has it. */
#include <sched.h>

#include "runtime/machine.h"
#include "shim/base/export.h"
#include "shim/calls/threads/rseq.h"

EXPORT int sched_getcpu(void)
{
    int processor = thread_if_active() ? m_processor(m_current()) : -1;
    if (LIKELY(processor >= 0) || (processor = rseq_read_processor()) >= 0)
        return processor;
    return NEXT(sched_getcpu)();
}

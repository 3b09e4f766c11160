#include "shim/calls/io/terminal.h"

#include <sys/ioctl.h>

#include "shim/base/user_memory.h"
#include "shim/calls/io/files_kind.h"
#include "shim/calls/io/files_waits.h"
#include "shim/core/call/real.h"
#include "shim/core/signal/state.h"
#include "shim/core/thread/binding.h"

long terminal_call(Call *call)
{
    Thread *thread = call->thread;
    File *file = thread_bound(thread) & BOUND_FILTER ? NULL : files_get((int)call->arg[0]);
    if (!file || files_kind(thread, file) != FILE_TERMINAL)
        return real_call(call);
    call->unblocked = JOB_CONTROL_SIGNALS & ~signal_mask(thread);
    return files_call_keeping(call);
}

long sys_ioctl(Call *call)
{
    unsigned request = call->arg[1];
    int is_on;
    if (request == FIONBIO) {
        long result = real_call_as(call, CALL_BRIEF);
        if (!result && !COPY_IN(is_on, call->arg[2]))
            files_note_change((int)call->arg[0], is_on);
        return result;
    }
    bool only_reads = request == TCGETS || request == FIONREAD || request == TIOCGWINSZ;
    return _IOC_TYPE(request) == 'T' && !only_reads ? terminal_call(call) : real_call(call);
}

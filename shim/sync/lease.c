#include "shim/sync/lease.h"

#include <linux/futex.h>

#include "runtime/home.h"
#include "runtime/kick.h"
#include "shim/gate/annex.h"

static void register_list(void *head)
{
    SYS(set_robust_list, head, sizeof(struct robust_list_head));
}

long sys_lease_id(Call *call)
{
    Thread *thread = call->thread;
    M *home = PEEK(thread->g.home);
    if (!thread->shared_locks) {
        lock_take(&thread->lock);
        home = home_hold(&thread->g, HOME_CLEAN);
        lock_drop(&thread->lock);
        if (!home)
            return -EAGAIN;
    }
    /* The list may stay registered afterwards: the kernel skips locks that have another owner. */
    Annex *annex = annex_of(home);
    if (annex->robust_list != thread->robust_list)
        kick_errand(home, register_list, annex->robust_list = thread->robust_list);
    thread->shared_locks++;
    return PEEK(home->tid);
}

long sys_return_id(Call *call)
{
    Thread *thread = call->thread;
    if (thread->shared_locks && !--thread->shared_locks) {
        lock_take(&thread->lock);
        home_release(&thread->g, true);
        lock_drop(&thread->lock);
    }
    return 0;
}

/* Another thread can read the real id from glibc's control block, and use it at any later time: a
 * CPU clock is made of it. So it becomes an alias of the Thread's id, and its home never serves
 * another Thread. A Thread that cannot keep its home gets a new one each time. */
#include "shim/calls/futex/real_id.h"

#include <linux/futex.h>
#include <unistd.h>

#include "shim/calls/futex/kept_home.h"
#include "shim/calls/futex/robust.h"
#include "shim/calls/futex/table.h"
#include "shim/core/thread/ids.h"
#include "shim/core/thread/m_local.h"

/* The list that a home has registered with the kernel. */
DEFINE_PART(void *, registered_list, MLocal, parts.robust_list)

static void register_list(void *head)
{
    SYS(set_robust_list, head, sizeof(struct robust_list_head));
}

long sys_hold_real_id(Call *call)
{
    Thread *thread = call->thread;
    M *home = home_of(thread_g(thread));
    if (!robust_of(thread)->real_id_holds) {
        lock_take(&thread->lock);
        home = kept_home_take(thread) ? home_of(thread_g(thread))
                                      : home_hold(thread_g(thread), HOME_CLEAN);
        lock_drop(&thread->lock);
        if (!home)
            return -EAGAIN;
        id_add_alias(robust_of(thread)->real_id = m_tid(home), thread->id);
    }
    /* The list may stay registered afterwards: the kernel skips locks that have another owner. */
    void **registered = registered_list(m_local(home));
    if (*registered != robust_of(thread)->list)
        cross_call(home, register_list, *registered = robust_of(thread)->list);
    robust_of(thread)->real_id_holds++;
    robust_of(thread)->has_lasting_id = futex_of(thread)->keeps_home;
    return m_tid(home);
}

long sys_drop_real_id(Call *call)
{
    Thread *thread = call->thread;
    if (robust_of(thread)->real_id_holds && !--robust_of(thread)->real_id_holds) {
        lock_take(&thread->lock);
        if (!futex_of(thread)->keeps_home)
            home_release(thread_g(thread), false);
        lock_drop(&thread->lock);
    }
    return 0;
}

int real_id_hold(Thread *thread)
{
    if (!robust_of(thread)->has_lasting_id)
        return (int)syscall(CALL_HOLD_REAL_ID);
    robust_of(thread)->real_id_holds++;
    return robust_of(thread)->real_id;
}

void real_id_drop(Thread *thread)
{
    if (!robust_of(thread)->has_lasting_id)
        syscall(CALL_DROP_REAL_ID);
    else if (real_id_is_held(thread))
        robust_of(thread)->real_id_holds--;
}

bool real_id_is_held(Thread *thread)
{
    return robust_of(thread)->real_id_holds;
}

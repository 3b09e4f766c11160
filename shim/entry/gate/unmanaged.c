#include "shim/entry/gate/unmanaged.h"

#include <linux/sched.h>

#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/action.h"

static Context unmanaged_context = {.attention = ATTENTION_UNMANAGED};
static Cpu unmanaged = {.context = &unmanaged_context};

void gate_become_unmanaged(void)
{
    arch_cpu_install(&unmanaged);
}

bool gate_is_unmanaged(void)
{
    return arch_cpu() == &unmanaged;
}

void gate_dismantle(uint64_t clone_flags)
{
    gate_become_unmanaged();
    action_restore_real(clone_flags);
    if (!(clone_flags & CLONE_FILES))
        hidden_close_all();
    per_run_forget();
}

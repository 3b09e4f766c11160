#include "shim/core/thread/bind_cause.h"

#define CALL(name) SYS_##name, #name

const CauseName bind_cause_names[CAUSES_MAX] = {
    [CAUSE_OTHER] = {.name = "other"},
    [CAUSE_AT_START] = {.name = "earlier_state"},
    [CAUSE_FROM_OUTSIDE] = {.name = "another_process"},
    [CAUSE_INHERITING] = {.name = "priority_inheritance"},
    [CAUSE_UNSHARED] = {.name = "clone"},
    {CALL(sched_setaffinity)},
    {CALL(sched_setscheduler)},
    {CALL(sched_setparam)},
    {CALL(sched_setattr)},
    {CALL(setpriority)},
    {CALL(ioprio_set)},
    {CALL(set_mempolicy)},
    {CALL(personality)},
    {CALL(unshare)},
    {CALL(setns)},
    {CALL(close_range)},
    {CALL(seccomp)},
    {CALL(prctl)},
    {CALL(landlock_restrict_self)},
    {CALL(keyctl)},
    {CALL(add_key)},
    {CALL(request_key)},
    {CALL(perf_event_open)},
    {CALL(setuid)},
    {CALL(setgid)},
    {CALL(setreuid)},
    {CALL(setregid)},
    {CALL(setresuid)},
    {CALL(setresgid)},
    {CALL(setgroups)},
    {CALL(setfsuid)},
    {CALL(setfsgid)},
    {CALL(capset)},
    {CALL(io_uring_setup)},
    {CALL(io_uring_register)},
    {CALL(io_uring_enter)},
    {CALL(ptrace)},
    {CALL(timer_create)},
};

PER_RUN _Atomic uint32_t bind_cause_counts[CAUSES_MAX];

BindCause bind_cause_of_call(unsigned call, BindCause otherwise)
{
    for (unsigned cause = 0; call && cause < CAUSES_MAX; cause++)
        if (bind_cause_names[cause].call == call)
            return cause;
    return otherwise;
}

void bind_causes_describe(Text *text)
{
    for (unsigned cause = 0; cause < CAUSES_MAX; cause++) {
        uint32_t count = PEEK(bind_cause_counts[cause]);
        if (count) {
            text_add(text, " bound_by_");
            text_add(text, bind_cause_names[cause].name);
            text_add_field(text, "=", count);
        }
    }
}

/* Everything here runs while the process has one kernel thread. */
#include "shim/entry/start/activate.h"

#include <linux/prctl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "arch/frame.h"
#include "shim/base/export.h"
#include "shim/base/first_thread.h"
#include "shim/base/report.h"
#include "shim/base/settings.h"
#include "shim/base/shared_maps.h"
#include "shim/calls/futex/lifecycle.h"
#include "shim/calls/futex/rings.h"
#include "shim/calls/memory/stacks.h"
#include "shim/calls/signals/timers.h"
#include "shim/calls/threads/make.h"
#include "shim/calls/threads/privileges.h"
#include "shim/calls/threads/rseq.h"
#include "shim/calls/threads/scheduling.h"
#include "shim/calls/time/usage.h"
#include "shim/core/files/files.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/signal/action.h"
#include "shim/core/signal/lifecycle.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/ids.h"
#include "shim/core/thread/slack.h"
#include "shim/entry/exports/assumptions.h"
#include "shim/entry/exports/conditions.h"
#include "shim/entry/exports/locks.h"
#include "shim/entry/exports/semaphores.h"
#include "shim/entry/foreign/bracket.h"
#include "shim/entry/foreign/foreign.h"
#include "shim/entry/gate/borrowed_stack.h"
#include "shim/entry/gate/catch.h"
#include "shim/entry/gate/exit.h"
#include "shim/entry/gate/gate.h"
#include "shim/entry/gate/unmanaged.h"
#include "shim/entry/port/port.h"
#include "shim/entry/start/descriptors.h"
#include "shim/entry/start/obstacles.h"
#include "shim/entry/start/rseq.h"
#include "shim/entry/start/service.h"
#include "shim/entry/start/survey.h"
#include "shim/entry/trace/file.h"
#include "shim/entry/trace/schedtrace.h"
#include "shim/entry/trace/stats.h"
#include "shim/entry/trace/timeline.h"

static PER_RUN _Atomic bool is_settled;
static bool is_loaded;
static Settings settings;
static char complaints[1024];

static char **environment;

static char *look_up_variable(const char *name)
{
    for (char **entry = getauxval(AT_SECURE) ? NULL : environment; entry && *entry; entry++) {
        const char *at = *entry;
        if (text_skip(&at, name) && text_skip(&at, "="))
            return (char *)at;
    }
    return NULL;
}

/* Settings are read now because a program may clear or overwrite its environment. */
static void load(char **variables)
{
    if (is_loaded)
        return;
    is_loaded = true;
    environment = variables;
    Text text = TEXT_IN(complaints);
    settings = settings_parse(look_up_variable, &text);
    if (!settings.off)
        obstacles_note_start();
    if (!settings.off && settings.trace)
        trace_file_choose(settings.trace);
}

/* The library is linked to run this before any other constructor, libc's too, since one may make a
 * thread. So `environ` is not yet set. */
static __attribute__((constructor)) void on_load(int count, char **arguments, char **variables)
{
    (void)count, (void)arguments;
    load(variables);
    semaphore_prepare_exports();
    if (!is_settled && !settings.off) {
        first_thread_hook(activate);
        rseq_watch_lookups();
    }
    if (!settings.off && settings.foreign)
        foreign_configure(settings.foreign);
}

static void use_vdso_clock(void)
{
    int counter = PR_TSC_ENABLE;
    SYS(prctl, PR_GET_TSC, &counter);
    clock_use(counter == PR_TSC_ENABLE ? symbol_find("linux-vdso.so.1", ARCH_VDSO_CLOCK) : NULL);
}

static void meter(G *g, bool is_arriving)
{
    usage_meter(g, is_arriving);
    rseq_meter(g, is_arriving);
}

static const char *start_scheduler(const ProcessStatus *status, uint64_t mask)
{
    SchedConfig config = {.timer_slack = nanos_max(0, SYS(prctl, PR_GET_TIMERSLACK)),
                          .pollers = hidden_fd(HIDDEN_POLLERS),
                          .user_size = sizeof(Thread),
                          .kick_signal = SIGNAL_KICK,
                          .count_peak = settings.stats,
                          .prepare_thread = gate_prepare_thread,
                          .reap = exit_reap,
                          .meter = meter,
                          .leader_duty = service_run};
    survey_configure(&config, settings.procs);
    chaos_seed(settings.chaos_seed);
    trace_file_open();
    long error = hidden_open_all(sched_count_pollers(&config), status->table_size,
                                 settings.stats || settings.schedtrace);
    if (error)
        return error == -EMFILE ? "too few descriptors are free"
                                : "epoll, signalfd, timerfd or /proc/self/ns/pid is not available";
    G *g = sched_init(&config);
    if (!g || !borrowed_stacks_init() || !futex_adopt_first(thread_of(g)) || !files_init() ||
        !stacks_init())
        return "memory is short";
    thread_adopt_first(thread_of(g));
    slack_adopt_first(thread_first, config.timer_slack);
    usage_adopt_first();
    privileges_init();
    signals_adopt_first(thread_first, mask, status->pending);
    if (!ids_init())
        return "no thread ids can be claimed in this pid namespace";
    if (shared_maps_init())
        return "/proc/self/maps cannot be read";
    mutex_prepare_exports();
    bool has_counter = descriptors_adopt(status->table_size);
    if (files_may_close_unseen())
        rings_adopt(status->table_size);
    action_take_over(catch_signal);
    if (gate_prepare_thread(m_current()))
        return "the kernel does not offer Syscall User Dispatch";
    bool has_own_rseq = !rseq_adopt_first(thread_first);
    /* The kernel ties these to the leader. Running elsewhere would escape them in silence. */
    if (timers_survey() || has_counter || has_own_rseq)
        bind_first(BOUND_PRIVATE);
    if (sched_start())
        return NULL;
    rseq_hand_back(thread_first);
    return "no kernel thread can be made";
}

static const char *try_to_activate(ProcessStatus *status)
{
    const char *obstacle = obstacles_find(status);
    first_thread_unhook(!status->has_own_filter);
    if (obstacle || (obstacle = assumptions_verify()) || (obstacle = arch_init()))
        return obstacle;
    if (!libc_has_unwind_tables())
        return "libc has no unwind tables";
    run_pages_unmap_all();
    use_vdso_clock();
    rseq_find_importers();
    Detour detours[CONDITION_DETOUR_COUNT];
    size_t detour_count = condition_list_detours(detours);
    gate_become_unmanaged();

    uint64_t all = ALL_SIGNALS, mask = 0;
    stack_t altstack;
    SYS(rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof mask);
    SYS(sigaltstack, NULL, &altstack);
    if ((obstacle = port_patch(libc_code(), detours, detour_count)) ||
        (obstacle = start_scheduler(status, mask))) {
        SYS(rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
        arch_release_calls();
        SYS(sigaltstack, &altstack, NULL);
        gate_dismantle(0);
        is_settled = true;
        SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
        return obstacle;
    }
    scheduling_check_leader(); /* With SCHED_RESET_ON_FORK, no other M is like it. */
    rseq_settle(thread_first);
    stats_set_level(settings.stats);
    timeline_start();
    schedtrace_start(settings.schedtrace);
    weft_is_active = true;
    /* Attention is answered at the next call, and making a thread takes several. */
    arch_enter_program();
    foreign_call_resume_early();
    return NULL;
}

void activate(void)
{
    load(environ);
    if (atomic_exchange(&is_settled, true))
        return;
    int saved_errno = errno;
    next_find_all();
    if (!settings.off) {
        report_text(complaints);
        complaints[0] = 0;
        ProcessStatus status;
        const char *obstacle = try_to_activate(&status);
        if (obstacle && !status.has_own_filter)
            port_stay_off();
        if (obstacle)
            report_obstacle(obstacle, settings.strict);
    }
    errno = saved_errno;
}

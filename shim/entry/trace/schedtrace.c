/* It has a kernel thread of its own: sysmon sleeps while the process is idle, and must never wait
 * for a full pipe. */
#include "shim/entry/trace/schedtrace.h"

#include "runtime/machine.h"
#include "runtime/view.h"
#include "shim/base/report.h"
#include "shim/core/hidden/hidden.h"

static PER_RUN Nanos started_at, interval;

static void print_line(Nanos elapsed)
{
    char chars[256 + 4 * MAX_PS];
    Text line = TEXT_IN(chars);
    text_add_field(&line, "SCHED ", elapsed / MILLISECOND);
    SchedView view = sched_view();
    text_add_field(&line, "ms: gomaxprocs=", view.procs);
    text_add_field(&line, " idleprocs=", view.idle_ps);
    text_add_field(&line, " threads=", view.ms);
    text_add_field(&line, " spinningthreads=", view.spinning_ms);
    text_add_field(&line, " idlethreads=", view.idle_ms);
    text_add_field(&line, " runqueue=", view.queued_globally);
    for (unsigned p = 0; p < view.procs; p++)
        text_add_field(&line, p ? " " : " [", sched_queued_on(p));
    text_add(&line, "]\n");
    hidden_log(&line);
}

/* Lines that fell due while the process was stopped are skipped. */
static void keep_printing(M *m)
{
    while (!m_has_pending_work(m)) {
        Nanos elapsed = clock_now() - started_at;
        print_line(elapsed);
        Nanos due = started_at + (elapsed / interval + 1) * interval;
        while (clock_now() < due && !m_has_pending_work(m))
            m_sleep(m, due);
    }
}

void schedtrace_start(unsigned interval_ms)
{
    if (!interval_ms)
        return;
    interval = interval_ms * MILLISECOND;
    started_at = clock_now();
    if (!m_start_service(keep_printing))
        report_text("weft: ignoring WEFT_SCHEDTRACE: no kernel thread can be made\n");
}

/* It has a kernel thread of its own: sysmon sleeps while the process is idle, and must never wait
 * for a full pipe. */
#include "shim/trace/schedtrace.h"

#include "runtime/machine.h"
#include "runtime/runq.h"
#include "shim/io/hidden.h"
#include "shim/start/report.h"
#include "shim/text.h"

static PER_RUN Nanos started_at, interval;

static unsigned count_ms(void)
{
    unsigned count = 0;
    for (M *m = m_first(); m; m = m->all_next)
        count += PEEK(m->tid) != 0;
    return count;
}

/* The M that waits in the netpoller is on no list. */
static unsigned count_idle_ms(void)
{
    unsigned count = PEEK(sched.poller_until) != 0;
    lock_take(&sched.lock);
    for (M *m = sched.idle_ms; m; m = m->idle_link)
        count++;
    lock_drop(&sched.lock);
    return count;
}

static void print_line(Nanos elapsed)
{
    char chars[256 + 4 * MAX_PS];
    Text line = TEXT_IN(chars);
    text_add_field(&line, "SCHED ", elapsed / MILLISECOND);
    text_add_field(&line, "ms: gomaxprocs=", sched.config.procs);
    text_add_field(&line, " idleprocs=", PEEK(sched.idle_p_count));
    text_add_field(&line, " threads=", count_ms());
    text_add_field(&line, " spinningthreads=", PEEK(sched.spinning_count));
    text_add_field(&line, " idlethreads=", count_idle_ms());
    text_add_field(&line, " runqueue=", PEEK(sched.global.count) + PEEK(sched.expired.count));
    FOR_EACH_P (p)
        text_add_field(&line, p->id ? " " : " [",
                       nanos_min(runq_length(&p->queue), RUNQ_SLOTS) +
                           (PEEK(p->queue.next) != NULL));
    text_add(&line, "]\n");
    OwnFd *log = hidden_fd(HIDDEN_LOG);
    int fd = own_fd_take(log);
    SYS(write, fd, chars, line.length);
    own_fd_drop(log, fd);
}

/* Lines that fell due while the process was stopped are skipped. */
static void keep_printing(M *m)
{
    for (;;) {
        Nanos elapsed = clock_now() - started_at;
        print_line(elapsed);
        Nanos due = started_at + (elapsed / interval + 1) * interval;
        while (clock_now() < due)
            note_sleep(&m->note, due);
    }
}

void schedtrace_start(unsigned interval_ms)
{
    if (!interval_ms)
        return;
    interval = interval_ms * MILLISECOND;
    started_at = clock_now();
    M *m = m_new(M_SERVICE);
    if (!m || !m_start(m, keep_printing))
        report_text("weft: ignoring WEFT_SCHEDTRACE: no kernel thread can be made\n");
}

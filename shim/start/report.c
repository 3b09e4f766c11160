#include "shim/start/report.h"

#include "runtime/sched.h"
#include "shim/io/hidden.h"
#include "shim/text.h"

enum { STRICT_EXIT_STATUS = 125 };

void report_text(const char *lines)
{
    if (*lines)
        SYS(write, 2, lines, text_find(lines, 0) - lines);
}

void report_about(const char *what, const char *subject, const char *end, const char *cause)
{
    enum { SHOWN_MAX = 200 };
    char chars[512];
    Text line = TEXT_IN(chars);
    text_add(&line, "weft: ");
    text_add(&line, what);
    text_add(&line, " \"");
    text_add_printable(&line, subject, end - subject > SHOWN_MAX ? subject + SHOWN_MAX : end);
    text_add(&line, "\": ");
    text_add_printable(&line, cause, cause + nanos_min(text_find(cause, 0) - cause, SHOWN_MAX));
    text_add(&line, "\n");
    report_text(chars);
}

void report_obstacle(const char *reason, bool is_fatal)
{
    char chars[512];
    Text line = TEXT_IN(chars);
    text_add(&line, is_fatal ? "weft: cannot run: " : "weft: staying on kernel threads: ");
    text_add_span(&line, reason, reason + nanos_min(text_find(reason, 0) - reason, 400));
    text_add(&line, "\n");
    report_text(chars);
    if (is_fatal)
        SYS(exit_group, STRICT_EXIT_STATUS);
}

void report_stats(void)
{
    static PER_RUN atomic_flag is_done;
    OwnFd *log = hidden_fd(HIDDEN_LOG);
    if (!sched.config.count_peak || own_fd_peek(log) < 0 || atomic_flag_test_and_set(&is_done))
        return;
    Stats stats = sched_stats();
    const struct {
        const char *label;
        uint64_t value;
    } fields[] = {
        {"weft: pid=", sched.pid},
        {" procs=", sched.config.procs},
        {" gs_made=", stats.gs_made},
        {" peak_gs=", stats.peak_gs},
        {" peak_ms=", stats.peak_ms},
        {" switches=", stats.switches},
        {" steals=", stats.steals},
        {" handoffs=", stats.handoffs},
        {" preemptions=", stats.preemptions},
        {" polls=", stats.polls},
        {" trapped_calls=", stats.traps},
    };
    char chars[384];
    Text line = TEXT_IN(chars);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        text_add_field(&line, fields[i].label, fields[i].value);
    text_add(&line, "\n");
    int fd = own_fd_take(log);
    SYS(write, fd, chars, line.length);
    own_fd_drop(log, fd);
}

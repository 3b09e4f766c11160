#include "shim/base/report.h"

#include "shim/base/text.h"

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

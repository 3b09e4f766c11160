#include "shim/entry/trace/json.h"

#include "shim/core/call/call.h"

enum { NAME_MAX_BYTES = 15 };

static const char *const stop_names[] = {
    [STOP_PARK] = "park",       [STOP_YIELD] = "yield", [STOP_PREEMPT] = "preemption",
    [STOP_EXIT] = "exit",       [STOP_HOME] = "home",   [STOP_HANDOFF] = "handoff",
    [STOP_NOT_YET] = "running",
};

#define NAMED(call)       \
    {                     \
        SYS_##call, #call \
    }

/* The calls that commonly park or block. Others appear by number. */
static const struct {
    long number;
    const char *name;
} call_names[] = {
    NAMED(futex),
    {CALL_CONDITION_WAIT, "pthread_cond_wait"},
    NAMED(clock_nanosleep),
    NAMED(nanosleep),
    NAMED(read),
    NAMED(write),
    NAMED(readv),
    NAMED(writev),
    NAMED(recvfrom),
    NAMED(sendto),
    NAMED(recvmsg),
    NAMED(sendmsg),
    NAMED(pread64),
    NAMED(pwrite64),
    NAMED(accept),
    NAMED(accept4),
    NAMED(connect),
    NAMED(openat),
    NAMED(poll),
    NAMED(ppoll),
    NAMED(select),
    NAMED(pselect6),
    NAMED(epoll_wait),
    NAMED(epoll_pwait),
    NAMED(fsync),
    NAMED(fdatasync),
    NAMED(flock),
    NAMED(fcntl),
    NAMED(wait4),
    NAMED(waitid),
    NAMED(rt_sigsuspend),
    NAMED(rt_sigtimedwait),
    NAMED(pause),
    NAMED(ioctl),
};

/* The length of the UTF-8 sequence at `at`, or 0 if it is cut short, overlong or no character. */
static size_t sequence_length(const uint8_t *at, const uint8_t *end)
{
    static const uint32_t least[] = {[2] = 0x80, 0x800, 0x10000};
    if (*at < 0x80)
        return 1;
    size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    if (!length || length > (size_t)(end - at))
        return 0;
    uint32_t point = *at & 0x7f >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3f);
    }
    bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < least[length] || point > 0x10ffff || is_surrogate ? 0 : length;
}

static void add_escape(Text *text, const char *prefix, uint8_t byte)
{
    static const char hex[] = "0123456789abcdef";
    text_add(text, prefix);
    text_add(text, (const char[]){hex[byte >> 4], hex[byte & 15], 0});
}

void json_add_name(Text *text, const char name[16])
{
    const uint8_t *at = (const uint8_t *)name, *end = at + NAME_MAX_BYTES;
    while (at < end && *at) {
        size_t length = sequence_length(at, end);
        if (!length)
            add_escape(text, "\\\\x", *at);
        else if (*at < ' ' || *at == '"' || *at == '\\' || *at == 0x7f)
            add_escape(text, "\\u00", *at);
        else
            text_add_span(text, (const char *)at, (const char *)at + length);
        at += length ? length : 1;
    }
}

static void add_microseconds(Text *text, const char *prefix, Nanos time)
{
    text_add_field(text, prefix, time / MICROSECOND);
    text_add(text, (const char[]){'.', (char)('0' + time / 100 % 10), (char)('0' + time / 10 % 10),
                                  (char)('0' + time % 10), 0});
}

/* Viewers take a thread id of 0 for the kernel's idle task, so tracks count from 1. */
static void begin_record(Text *text, const char *phase, int pid, unsigned p)
{
    text_add(text, ",\n{\"ph\":\"");
    text_add(text, phase);
    text_add_field(text, "\",\"pid\":", pid);
    text_add_field(text, ",\"tid\":", p + 1);
}

void json_add_head(Text *text, int pid, const char process_name[16])
{
    text_add_field(text,
                   "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":", pid);
    text_add(text, ",\"name\":\"process_name\",\"args\":{\"name\":\"");
    json_add_name(text, process_name);
    text_add(text, "\"}}");
}

void json_add_track(Text *text, int pid, unsigned p)
{
    begin_record(text, "M", pid, p);
    text_add(text, ",\"name\":\"thread_name\",\"args\":{\"name\":\"");
    text_add_field(text, p < TRACE_OUTSIDE ? "P" : "M", p < TRACE_OUTSIDE ? p : p - TRACE_OUTSIDE);
    text_add(text, "\"}}");
}

static void add_call(Text *text, uint16_t number)
{
    text_add(text, ",\"call\":\"");
    size_t i = 0;
    while (i < COUNT_OF(call_names) && call_names[i].number != number)
        i++;
    if (i < COUNT_OF(call_names))
        text_add(text, call_names[i].name);
    else
        text_add_field(text, "syscall ", number);
    text_add(text, "\"");
}

static void add_run(Text *text, int pid, unsigned p, const TraceEvent *event)
{
    begin_record(text, "X", pid, p);
    add_microseconds(text, ",\"ts\":", event->start);
    add_microseconds(text, ",\"dur\":", event->end - event->start);
    text_add(text, ",\"name\":\"");
    json_add_name(text, event->label.name);
    text_add_field(text, "\",\"args\":{\"g\":", event->label.id);
    text_add(text, ",\"stop\":\"");
    text_add(text, stop_names[event->stop]);
    text_add(text, "\"");
    if (event->stop == STOP_PARK || event->stop == STOP_HANDOFF)
        add_call(text, event->label.activity);
    text_add(text, "}}");
}

static void add_instant(Text *text, int pid, unsigned p, const TraceEvent *event)
{
    begin_record(text, "i", pid, p);
    add_microseconds(text, ",\"s\":\"t\",\"ts\":", event->end);
    text_add(text, ",\"name\":\"");
    text_add(text, event->is_steal ? "steal" : stop_names[event->stop]);
    text_add_field(text, "\",\"args\":{\"g\":", event->label.id);
    if (event->is_steal)
        text_add_field(text, ",\"from\":", event->victim);
    text_add(text, "}}");
}

void json_add_event(Text *text, int pid, unsigned p, const TraceEvent *event)
{
    if (!event->is_steal)
        add_run(text, pid, p, event);
    if (event->is_steal || event->stop == STOP_PREEMPT || event->stop == STOP_HANDOFF)
        add_instant(text, pid, p, event);
}

void json_add_tail(Text *text, uint64_t dropped)
{
    text_add_field(text, "\n],\"otherData\":{\"dropped_events\":", dropped);
    text_add(text, "}}\n");
}

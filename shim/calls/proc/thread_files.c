#include "shim/calls/proc/thread_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/view.h"
#include "shim/base/text.h"
#include "shim/core/files/files.h"
#include "shim/core/signal/state.h"

enum { FILE_ROOM = ARCH_PAGE, USER_TIME_FIELD = 14, TICKS_PER_SECOND = 100 };

typedef struct Snapshot {
    int tid;
    char name[16];
    bool is_running;
    Nanos cpu_time;
    SignalSet mask, pending;
    uint32_t parks;
} Snapshot;

static bool take_snapshot(int tid, Snapshot *snapshot)
{
    Thread *thread = thread_lock_by_id(tid);
    if (!thread)
        return false;
    *snapshot = (Snapshot){.tid = tid,
                           .is_running = !g_is_waiting(thread_g(thread)),
                           .cpu_time = cpu_time_estimate(thread_g(thread)),
                           .mask = signals_blocked(thread),
                           .pending = signals_pending(thread),
                           .parks = g_park_count(thread_g(thread))};
    memcpy(snapshot->name, thread->name, sizeof snapshot->name);
    lock_drop(&thread->lock);
    return true;
}

static void write_comm(Text *out, const Snapshot *thread, const char *real)
{
    (void)real;
    text_add(out, thread->name);
    text_add(out, "\n");
}

/* ID (NAME) STATE ... USER_TIME SYSTEM_TIME ... */
static void write_stat(Text *out, const Snapshot *thread, const char *real)
{
    const char *at = text_find(real, 0);
    while (at > real && at[-1] != ')')
        at--;
    text_add_number(out, thread->tid);
    text_add(out, " (");
    text_add(out, thread->name);
    text_add(out, thread->is_running ? ") R" : ") S");
    for (int field = 3; *at == ' '; field++) {
        const char *end = text_find(at + 1, ' ');
        if (field == USER_TIME_FIELD) {
            text_add_field(out, " ", thread->cpu_time / (SECOND / TICKS_PER_SECOND));
        } else if (field == USER_TIME_FIELD + 1) {
            text_add(out, " 0");
        } else if (field > 3) {
            text_add_span(out, at, end);
        }
        at = end;
    }
}

static void add_set(Text *out, SignalSet set)
{
    for (int shift = 60; shift >= 0; shift -= 4) {
        const char *digit = &"0123456789abcdef"[set >> shift & 15];
        text_add_span(out, digit, digit + 1);
    }
}

static void write_status(Text *out, const Snapshot *thread, const char *real)
{
    for (const char *line = real, *end; *line; line = *end ? end + 1 : end) {
        const char *value = text_find(line, '\t');
        end = text_find(line, '\n');
        value = value < end ? value + 1 : end;
        text_add_span(out, line, value);
        if (text_skip(&line, "Name:"))
            text_add(out, thread->name);
        else if (text_skip(&line, "State:"))
            text_add(out, thread->is_running ? "R (running)" : "S (sleeping)");
        else if (text_skip(&line, "Pid:") || text_skip(&line, "NSpid:"))
            text_add_number(out, thread->tid);
        else if (text_skip(&line, "SigPnd:"))
            add_set(out, thread->pending);
        else if (text_skip(&line, "SigBlk:"))
            add_set(out, thread->mask);
        else if (text_skip(&line, "voluntary_ctxt_switches:"))
            text_add_number(out, thread->parks);
        else
            text_add_span(out, value, end);
        text_add(out, "\n");
    }
}

void thread_file_replace(int fd, int tid, const char *name, int flags)
{
    void (*write)(Text *, const Snapshot *, const char *) = text_equals(name, "comm")   ? write_comm
                                                            : text_equals(name, "stat") ? write_stat
                                                            : text_equals(name, "status")
                                                                ? write_status
                                                                : NULL;
    Snapshot snapshot;
    char real[FILE_ROOM] = "", chars[FILE_ROOM];
    Text out = TEXT_IN(chars);
    if (!write || !take_snapshot(tid, &snapshot))
        return;
    if (write == write_comm)
        files_set_kind(fd, FILE_THREAD_NAME, tid);
    if (write == write_comm && tid == process_id)
        return;
    SYS(pread64, fd, real, sizeof real - 1, 0);
    write(&out, &snapshot, real);
    long copy = SYS(memfd_create, name, MFD_CLOEXEC);
    if (copy < 0)
        return;
    if (SYS(pwrite64, copy, chars, out.length, 0) > 0)
        SYS(dup3, copy, fd, flags & O_CLOEXEC);
    SYS(close, copy);
}

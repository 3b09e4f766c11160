#include "shim/calls/proc/paths.h"

#include <fcntl.h>

#include "runtime/machine.h"
#include "shim/base/user_memory.h"
#include "shim/calls/proc/inquiry.h"
#include "shim/calls/proc/listings.h"
#include "shim/calls/proc/marks.h"
#include "shim/core/call/real.h"
#include "shim/core/files/files.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/ids.h"

/* A path of the program's, and the one that the kernel is given for it. */
typedef struct Path {
    int directory;
    int tid;       /* The Thread that it names last, if any. */
    int stand_in;  /* For that Thread in `real`. It changes if the Thread is bound meanwhile. */
    bool is_open;  /* The call makes a descriptor or a working directory of it. */
    char last[16]; /* Its last name, cut short. */
    char given[PATH_ROOM], real[PATH_ROOM + 64];
} Path;

/* The Thread that chdir last named. A hint, since Threads share their stand-in's directory. */
static PER_RUN _Atomic int working_tid;

/* A piece never crosses a page, so a string at the very end of a mapping is read too. */
static inline bool read_path(long address, char *into)
{
    enum { PIECE = 64 };
    for (size_t done = 0, size; done < PATH_ROOM; done += size) {
        size = nanos_min(PIECE - (Nanos)((address + done) % PIECE), PATH_ROOM - (Nanos)done);
        if (arch_copy(into + done, (const char *)address + done, size))
            return false;
        for (size_t i = done; i < done + size; i++)
            if (!into[i])
                return true;
    }
    return false;
}

static const char *skip_slashes(const char *at)
{
    while (*at == '/')
        at++;
    return at;
}

static bool is_name(const char *at, const char *name)
{
    return *at == *name && text_skip(&at, name) && (!*at || *at == '/');
}

/* The number that a name is, or -1. */
static int number_at(const char *at)
{
    uint64_t number;
    bool is_number = text_read_number(&at, 10, &number) && (!*at || *at == '/');
    return is_number && number < THREAD_ID_END ? (int)number : -1;
}

static bool may_end_in_place(const char *name, bool is_open)
{
    if (is_name(name, "task"))
        return true;
    int number = is_open ? number_at(name) : -1;
    return is_open &&
           (place_kind_of_file(name) || is_name(name, "fd") || is_name(name, "fdinfo") ||
            is_name(name, ".") || is_name(name, "..") || (number >= 0 && mark_is_possible(number)));
}

/* Most paths are ruled out by the first letters of their names. */
static bool has_telling_initial(const char *path)
{
    char initial = 0;
    for (const char *at = path; *at; at++) {
        if (*at == '/' || (at != path && at[-1] != '/'))
            continue;
        initial = *at;
        if ((initial == 't' && at[1] == 'h') || (initial >= '0' && initial <= '9'))
            return true;
    }
    return initial == 't' || initial == 'c' || initial == 's' || initial == 'f' || initial == '.';
}

/* Judges by names alone, since every path that the program uses comes here. */
static __attribute__((noinline)) bool may_matter(int directory, long address, bool is_open)
{
    char given[PATH_ROOM];
    if (directory >= 0 && mark_find(directory).kind)
        return true;
    if (!read_path(address, given) || !has_telling_initial(given))
        return false;
    const char *last = given, *before = "";
    for (const char *at = skip_slashes(given); *at; at = skip_slashes(text_find(at, '/'))) {
        int number = *at <= '9' ? thread_true_id(number_at(at)) : -1;
        if (number >= THREAD_ID_MIN ? id_owner(number) != NULL
                                    : number == process_id || is_name(at, "thread-self"))
            return true;
        before = last;
        last = at;
    }
    /* Under any other number lie the files of another process. */
    return (before == last || *last == '.' || number_at(before) < 0) &&
           may_end_in_place(last, is_open);
}

/* Only a home has children, and a Thread that is not bound may have one. */
static int stand_in_for(int tid, const char *rest)
{
    Thread *thread = text_equals(rest, "children") ? thread_lock_by_id(tid) : NULL;
    M *home = thread ? home_of(thread_g(thread)) : NULL;
    int stand_in = home ? m_tid(home) : 0;
    if (thread)
        lock_drop(&thread->lock);
    return stand_in ? stand_in : thread_stand_in(tid);
}

/* Adds the way to a Thread's directory, if `real` has come to a list of them. `rest` is what
 * follows there. */
static bool add_thread(Path *path, Text *real, int tid, const char *rest)
{
    char chars[32];
    Text way = TEXT_IN(chars);
    int stand_in = stand_in_for(tid, rest);
    text_add_field(&way, "self/task/", stand_in);
    if (place_is_task_list(path->directory, real->chars))
        text_add_number(real, stand_in);
    else if (place_exists(path->directory, real->chars, chars))
        text_add(real, is_name(rest, "task") ? "self" : chars);
    else
        return false;
    path->tid = tid;
    path->stand_in = stand_in;
    return true;
}

/* The Thread that a name would stand for in a list of them, or 0. */
static int thread_named(const Path *path, const Text *real, const char *name, const char *rest)
{
    int number = thread_true_id(number_at(name));
    if (number == process_id)
        return place_is_task_list(path->directory, real->chars) ? number : 0;
    if (number >= THREAD_ID_MIN)
        return thread_is_live_g(number) ? number : 0;
    bool is_followed = *rest || path->is_open;
    return is_followed && is_name(name, "thread-self") ? thread_current()->id : 0;
}

static void translate(Path *path)
{
    Text real = TEXT_IN(path->real);
    const char *at = skip_slashes(path->given);
    Place start = at == path->given && *at ? mark_find(path->directory) : (Place){0};
    path->tid = 0;
    path->last[0] = 0;
    if (start.kind == PLACE_THREAD_DIRECTORY) {
        path->tid = start.tid;
        path->stand_in = stand_in_for(start.tid, at);
        text_add_field(&real, "../", path->stand_in);
        text_add(&real, "/");
    }
    text_add_span(&real, path->given, at);
    for (const char *rest; *at; at = rest) {
        const char *end = text_find(at, '/');
        int tid = thread_named(path, &real, at, rest = skip_slashes(end));
        if (!tid || !add_thread(path, &real, tid, rest))
            text_add_span(&real, at, end);
        text_add_span(&real, end, rest);
        Text last = TEXT_IN(path->last);
        text_add_span(&last, at, end);
    }
}

/* The kernel has answered with the M's id. */
static long read_own_link(const Call *call, const long *buffer_and_size, long real_size)
{
    char chars[48], real[48] = "";
    const char *at = real;
    Text link = TEXT_IN(chars);
    text_add_number(&link, process_id);
    text_add(&link, "/task/");
    if (real_size >= (long)sizeof real || arch_copy(real, (void *)buffer_and_size[0], real_size) ||
        !text_skip(&at, chars))
        return real_size;
    text_add_number(&link, call->thread->id);
    long size = nanos_min((int)buffer_and_size[1], (long)link.length);
    return arch_copy((void *)buffer_and_size[0], chars, size) ? -EFAULT : size;
}

static bool names_task_list(Path *path)
{
    if (!path->given[0])
        return mark_find(path->directory).kind == PLACE_TASK_LIST;
    Text prefix = {path->real, text_find(path->real, 0) - path->real, sizeof path->real};
    text_add(&prefix, "/");
    return place_is_task_list(path->directory, path->real);
}

static long use_path(Call *call, Path *path, const long *after)
{
    long result = real_call(call), number = call->number;
    if (result < 0)
        return result;
    if (number == SYS_chdir)
        working_tid = path->tid;
    if ((number == SYS_readlink || number == SYS_readlinkat) &&
        text_equals(path->last, "thread-self"))
        return read_own_link(call, after, result);
    if (listing_is_stat_call(number) && names_task_list(path))
        listing_count_links(number, after[number == SYS_statx ? 2 : 0]);
    return result;
}

static int flags_of(const Call *call, const long *after)
{
    uint64_t flags = after[0];
    if (call->number == SYS_openat2 && COPY_IN(flags, after[0]))
        return 0;
    return (int)flags;
}

static long open_path(Call *call, Path *path, const long *after)
{
    /* What a thread writes there, such as its security label, is the kernel thread's. */
    if (path->tid && (flags_of(call, after) & O_ACCMODE) != O_RDONLY &&
        !text_equals(path->last, "comm") && !text_equals(path->last, "mem") &&
        bind_by_id(path->tid, BOUND_STATE) > 0)
        translate(path);
    long fd = real_call(call);
    if (is_error(fd))
        return fd;
    int tid = path->tid || path->directory != AT_FDCWD ? path->tid : working_tid;
    int reopened = number_at(path->last);
    Place place = place_identify((int)fd, path->directory, path->real, tid,
                                 path->tid ? path->stand_in : thread_stand_in(tid));
    mark_set((int)fd, place);
    if (!place.kind && reopened >= 0)
        mark_copy(reopened, (int)fd);
    return fd;
}

typedef long PathHandler(Call *call, Path *path, const long *after);

static __attribute__((noinline)) long take_path(Call *call, int directory, long *address,
                                                PathHandler *handler)
{
    Path path = {.directory = directory,
                 .is_open = handler == open_path || call->number == SYS_chdir};
    if (!read_path(*address, path.given))
        return real_call(call);
    translate(&path);
    *address = (long)path.real;
    return handler(call, &path, address + 1);
}

static ON_CALL_PATH long resolve(Call *call, int directory, long *address, PathHandler *handler)
{
    if (LIKELY(!may_matter(directory, *address, handler == open_path)) || !inquiry_is_possible())
        return real_call_in_line(call);
    return call_has_borrowed_stack(call) ? take_path(call, directory, address, handler)
                                         : NEEDS_BORROWED_STACK;
}

void paths_adopt_open_file(int fd)
{
    char chars[32], path[PATH_ROOM] = "";
    Text link = TEXT_IN(chars);
    text_add_field(&link, "/proc/self/fd/", fd);
    if (SYS(readlinkat, AT_FDCWD, chars, path, sizeof path - 1) > 0)
        mark_set(fd, place_identify(fd, AT_FDCWD, path, 0, 0));
}

long sys_on_path(Call *call)
{
    return resolve(call, AT_FDCWD, &call->arg[0], use_path);
}

long sys_on_path_at(Call *call)
{
    return resolve(call, (int)call->arg[0], &call->arg[1], use_path);
}

static long note_opened(long fd)
{
    if (fd >= 0)
        files_note_opened((int)fd);
    return fd;
}

long sys_open(Call *call)
{
    return note_opened(resolve(call, AT_FDCWD, &call->arg[0], open_path));
}

long sys_openat(Call *call)
{
    return note_opened(resolve(call, (int)call->arg[0], &call->arg[1], open_path));
}

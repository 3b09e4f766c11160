#include "shim/calls/proc/paths.h"

#include <fcntl.h>

#include "shim/base/text.h"
#include "shim/base/user_memory.h"
#include "shim/calls/proc/thread_files.h"
#include "shim/core/call/real.h"
#include "shim/core/files/files.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/ids.h"

enum { PATH_ROOM = 256 };

/* What a path means to weft. */
typedef struct Place {
    FileKind listing; /* If it is a directory whose entries weft must edit. */
    int tid;          /* If it lies in the directory of one of the process's threads, */
    const char *rest; /* with this after the directory's name. */
    char given[PATH_ROOM], real[PATH_ROOM + 32];
} Place;

static bool may_name_thread(int directory, long path)
{
    char start[8] = "";
    const char *at = start;
    if (directory >= 0 && files_peek_kind(directory) == FILE_TASK_LIST)
        return true;
    /* A shorter string at the very end of a mapping fails this too, rightly. */
    return !arch_copy(start, (const void *)path, sizeof start - 1) &&
           (text_skip(&at, "/proc/") || text_skip(&at, "/dev/fd"));
}

static bool read_path(long path, char *into)
{
    for (size_t i = 0; i < PATH_ROOM && !COPY_IN(into[i], path + i); i++)
        if (!into[i])
            return true;
    return false;
}

static bool skip_name(const char **at, const char *name)
{
    const char *rest = *at;
    if (!text_skip(&rest, name) || (*rest && *rest != '/'))
        return false;
    while (*rest == '/')
        rest++;
    *at = rest;
    return true;
}

static int skip_id(const char **at)
{
    uint64_t id;
    return text_read_number(at, 10, &id) && id < THREAD_ID_END && skip_name(at, "") ? (int)id : 0;
}

static void parse(Place *place, const Thread *caller, bool is_in_task_list)
{
    const char *at = place->given;
    int owner = 0;
    if (*at != '/') {
        place->tid = is_in_task_list ? skip_id(&at) : 0;
    } else if (skip_name(&at, "/dev/fd")) {
        place->listing = *at ? FILE_UNKNOWN : FILE_FD_LIST;
    } else if (skip_name(&at, "/proc")) {
        if (skip_name(&at, "thread-self"))
            place->tid = PEEK(caller->tid);
        else if ((owner = skip_name(&at, "self") ? process_id : skip_id(&at)) >= THREAD_ID_MIN)
            place->tid = owner;
    }
    if ((owner == process_id || owner >= THREAD_ID_MIN) && skip_name(&at, "task")) {
        place->listing = *at ? FILE_UNKNOWN : FILE_TASK_LIST;
        place->tid = *at ? skip_id(&at) : place->tid;
    }
    place->rest = place->listing == FILE_TASK_LIST ? "" : at;
    if ((owner == process_id || place->tid) && (skip_name(&at, "fd") || skip_name(&at, "fdinfo")))
        place->listing = *at ? FILE_UNKNOWN : FILE_FD_LIST;
}

/* Returns false if the path is of no concern to weft. */
static bool locate(Place *place, Call *call, int directory, long *path)
{
    place->listing = FILE_UNKNOWN;
    place->tid = 0;
    if (!read_path(*path, place->given))
        return false;
    parse(place, call->thread, directory >= 0 && files_peek_kind(directory) == FILE_TASK_LIST);
    if (place->tid) {
        Text real = TEXT_IN(place->real);
        text_add(&real, "/proc/self/task/");
        if (place->listing != FILE_TASK_LIST)
            text_add_number(&real, thread_stand_in(place->tid));
        text_add(&real, "/");
        text_add(&real, place->rest);
        *path = (long)place->real;
    }
    return place->tid || place->listing;
}

static long read_own_link(const Call *call, const long *buffer_and_size)
{
    char chars[48];
    Text link = TEXT_IN(chars);
    text_add_number(&link, process_id);
    text_add_field(&link, "/task/", PEEK(call->thread->tid));
    long size = nanos_min((int)buffer_and_size[1], (long)link.length);
    if (size <= 0)
        return -EINVAL;
    return arch_copy((void *)buffer_and_size[0], chars, size) ? -EFAULT : size;
}

static __attribute__((noinline)) long use_place(Call *call, int directory, long *path)
{
    Place place;
    bool is_readlink = call->number == SYS_readlink || call->number == SYS_readlinkat;
    if (locate(&place, call, directory, path) && is_readlink &&
        text_equals(place.given, "/proc/thread-self"))
        return read_own_link(call, path + 1);
    return real_call(call);
}

static __attribute__((noinline)) long open_place(Call *call, int directory, long *path)
{
    Place place;
    long given = *path;
    int flags = call->number == SYS_openat2 ? O_PATH | O_CLOEXEC : (int)path[1];
    if (!locate(&place, call, directory, path))
        return real_call(call);
    /* What a thread writes there, such as its security label, is the kernel thread's. */
    if (place.tid && (flags & O_ACCMODE) != O_RDONLY && !text_equals(place.rest, "comm") &&
        !text_equals(place.rest, "mem") && bind_by_id(place.tid, BOUND_STATE) > 0) {
        *path = given;
        locate(&place, call, directory, path);
    }
    long fd = real_call(call);
    if (is_error(fd))
        return fd;
    if (place.listing)
        files_set_kind((int)fd, place.listing, 0);
    else if (!(flags & O_PATH))
        thread_file_replace((int)fd, place.tid, place.rest, flags);
    return fd;
}

typedef long PlaceHandler(Call *call, int directory, long *path);

static long resolve(Call *call, int directory, long *path, PlaceHandler *handler)
{
    if (LIKELY(!may_name_thread(directory, *path)) || thread_bound(call->thread) & BOUND_FILTER)
        return real_call(call);
    return call_has_borrowed_stack(call) ? handler(call, directory, path) : NEEDS_BORROWED_STACK;
}

long sys_on_path(Call *call)
{
    return resolve(call, AT_FDCWD, &call->arg[0], use_place);
}

long sys_on_path_at(Call *call)
{
    return resolve(call, (int)call->arg[0], &call->arg[1], use_place);
}

long sys_open(Call *call)
{
    return resolve(call, AT_FDCWD, &call->arg[0], open_place);
}

long sys_openat(Call *call)
{
    return resolve(call, (int)call->arg[0], &call->arg[1], open_place);
}

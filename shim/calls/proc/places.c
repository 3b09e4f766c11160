/* A directory is known by its neighbours: it is the process's if "../self" leads back to it, and so
 * on. That holds through any link, mount or descriptor, and after a chroot. */
#include "shim/calls/proc/places.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "shim/calls/proc/inquiry.h"
#include "shim/core/thread/binding.h"

PlaceKind place_kind_of_file(const char *name)
{
    static const char *const names[] = {[PLACE_COMM] = "comm",
                                        [PLACE_STAT] = "stat",
                                        [PLACE_STATUS] = "status",
                                        [PLACE_SCHEDSTAT] = "schedstat"};
    for (size_t kind = PLACE_COMM; kind < COUNT_OF(names); kind++)
        if (text_equals(name, names[kind]))
            return kind;
    return PLACE_NONE;
}

static bool look_up(int directory, const char *prefix, const char *relative, struct stat *status)
{
    char chars[2 * PATH_ROOM];
    Text path = TEXT_IN(chars);
    text_add(&path, prefix);
    text_add(&path, relative);
    return !INQUIRE(newfstatat, directory, (long)chars, (long)status);
}

bool place_exists(int directory, const char *prefix, const char *relative)
{
    struct stat status;
    return look_up(directory, prefix, relative, &status);
}

static bool are_same(int directory, const char *prefix, const char *one, const char *other)
{
    struct stat first = {0}, second = {0};
    return look_up(directory, prefix, other, &second) && look_up(directory, prefix, one, &first) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool place_is_task_list(int directory, const char *prefix)
{
    return are_same(directory, prefix, ".", "../../self/task");
}

static bool is_fd_list(int fd)
{
    return (are_same(fd, "", ".", "../fd") || are_same(fd, "", ".", "../fdinfo")) &&
           (are_same(fd, "../", ".", "../self") || place_is_task_list(fd, "../../"));
}

static bool is_directory_of(int directory, const char *prefix, int stand_in)
{
    char chars[48];
    Text path = TEXT_IN(chars);
    text_add_field(&path, "../../../self/task/", stand_in);
    return are_same(directory, prefix, ".", chars);
}

static Place identify_owner(PlaceKind kind, int directory, const char *prefix, int tid,
                            int stand_in)
{
    if (tid && is_directory_of(directory, prefix, stand_in))
        return (Place){.kind = kind, .tid = tid};
    if (kind != PLACE_THREAD_DIRECTORY && are_same(directory, prefix, ".", "../self"))
        return (Place){.kind = kind, .tid = process_id, .is_process = true};
    if (is_directory_of(directory, prefix, process_id))
        return (Place){.kind = kind, .tid = process_id};
    return (Place){0};
}

Place place_identify(int fd, int directory, const char *path, int tid, int stand_in)
{
    struct statfs system = {0};
    if (INQUIRE(fstatfs, fd, (long)&system) || system.f_type != PROC_SUPER_MAGIC)
        return (Place){0};
    const char *name = text_find(path, 0);
    while (name > path && name[-1] != '/')
        name--;
    PlaceKind kind = place_kind_of_file(name);
    if (kind) {
        char chars[2 * PATH_ROOM];
        Text prefix = TEXT_IN(chars);
        text_add_span(&prefix, path, name);
        return identify_owner(kind, directory, chars, tid, stand_in);
    }
    if (place_is_task_list(fd, ""))
        return (Place){.kind = PLACE_TASK_LIST};
    return is_fd_list(fd) ? (Place){.kind = PLACE_FD_LIST}
                          : identify_owner(PLACE_THREAD_DIRECTORY, fd, "", tid, stand_in);
}

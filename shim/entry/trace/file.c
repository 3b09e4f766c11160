/* Every write ends with the document's tail, and the next one overwrites that. So the file is whole
 * between writes, and a process that is killed still leaves a trace. */
#include "shim/entry/trace/file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "shim/base/report.h"
#include "shim/core/hidden/hidden.h"

#define IS_TAKEN "it is another process's trace; put %p in the name"

typedef struct Names {
    char pattern[PATH_MAX + 1], path[PATH_MAX + 1]; /* If full, the kernel finds them too long. */
    size_t directory_length;                        /* A % in this part of the pattern is plain. */
    bool was_opened;                                /* By this process, or one that forked it. */
} Names;

static Names *names;

static PER_RUN struct {
    bool is_open;
    uint64_t body_length;
    char tail[64];
} file;

void trace_file_choose(const char *pattern)
{
    if (!(names = pages_map(sizeof *names)))
        return;
    Text text = TEXT_IN(names->pattern);
    if (*pattern != '/' && SYS(getcwd, names->path, PATH_MAX) > 0 && *names->path == '/') {
        text_add(&text, names->path);
        text_add(&text, "/");
    }
    names->directory_length = text.length;
    text_add(&text, pattern);
}

/* Returns whether the path has the pid in it. */
static bool expand_pattern(void)
{
    Text path = TEXT_IN(names->path);
    const char *at = names->pattern + names->directory_length;
    bool has_pid = false;
    text_add_span(&path, names->pattern, at);
    while (*at) {
        if (text_skip(&at, "%p")) {
            text_add_number(&path, SYS(getpid, 0));
            has_pid = true;
        } else {
            text_add_span(&path, at, at + 1);
            at += at[0] == '%' && at[1] == '%' ? 2 : 1;
        }
    }
    return has_pid;
}

void trace_file_complain(const char *cause)
{
    report_about("cannot write WEFT_TRACE file", names->path, text_find(names->path, 0), cause);
}

static void complain_of_error(long error)
{
    static const char *const causes[] = {
        [ENOENT] = "no such directory",
        [ENOTDIR] = "no such directory",
        [EACCES] = "permission denied",
        [EPERM] = "permission denied",
        [EROFS] = "the file system is read-only",
        [EISDIR] = "it is not a regular file",
        [ENXIO] = "it is not a regular file",
        [ENAMETOOLONG] = "the name is too long",
        [EMFILE] = "no descriptor is free",
        [ENOSPC] = "the disk is full",
        [EFBIG] = "it has reached the limit on file size",
        [EWOULDBLOCK] = IS_TAKEN,
    };
    char chars[32];
    Text number = TEXT_IN(chars);
    text_add_field(&number, "error ", -error);
    trace_file_complain((size_t)-error < COUNT_OF(causes) && causes[-error] ? causes[-error]
                                                                            : chars);
}

/* The lock keeps out a program that inherits the setting. Not every file system has locks. */
static long claim(long fd)
{
    struct stat status = {0};
    if (SYS(fstat, fd, &status) || !S_ISREG(status.st_mode))
        return -ENXIO;
    if (SYS(flock, fd, LOCK_EX | LOCK_NB) == -EWOULDBLOCK)
        return -EWOULDBLOCK;
    return SYS(ftruncate, fd, 0);
}

void trace_file_open(void)
{
    if (!names)
        return;
    if (!expand_pattern() && names->was_opened) {
        trace_file_complain(IS_TAKEN);
        return;
    }
    long fd = SYS(openat, AT_FDCWD, names->path,
                  O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    long error = fd < 0 ? fd : claim(fd);
    if (error) {
        if (fd >= 0)
            SYS(close, fd);
        complain_of_error(error);
        return;
    }
    own_fd_init(hidden_fd(HIDDEN_TRACE), (int)fd);
    file.is_open = names->was_opened = true;
}

bool trace_file_is_open(void)
{
    return file.is_open;
}

static long write_after_body(int fd, const char *chars, size_t length)
{
    for (size_t done = 0; done < length;) {
        long result = SYS(pwrite64, fd, chars + done, length - done, file.body_length + done);
        if (result > 0)
            done += result;
        else if (result != -EINTR)
            return result ? result : -ENOSPC;
    }
    return 0;
}

bool trace_file_extend(const Text *text, size_t body_length)
{
    OwnFd *own = hidden_fd(HIDDEN_TRACE);
    int fd = own_fd_take(own);
    long error = write_after_body(fd, text->chars, text->length);
    if (error) {
        size_t tail_length = text_find(file.tail, 0) - file.tail;
        SYS(ftruncate, fd, file.body_length + tail_length);
        write_after_body(fd, file.tail, tail_length);
        complain_of_error(error);
    } else {
        Text tail = TEXT_IN(file.tail);
        text_add(&tail, text->chars + body_length);
        file.body_length += body_length;
    }
    own_fd_drop(own, fd);
    return !error;
}

#include "shim/calls/io/survey.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/epoll.h>

#include "shim/base/text.h"
#include "shim/calls/io/epolls.h"
#include "shim/calls/io/files_kind.h"

/* tfd: NUMBER events: MASK ... */
static void visit_registration(const char *line, void *unused)
{
    uint64_t events;
    (void)unused;
    if (!text_skip(&line, "tfd:"))
        return;
    line = text_find(line, ':');
    line = text_skip_spaces(line + (*line != 0));
    if (text_read_number(&line, 16, &events) && events & EPOLLEXCLUSIVE)
        epolls_keep_away();
}

static void survey_anonymous(unsigned fd, bool *has_counter)
{
    char chars[48], name[32] = "";
    Text path = TEXT_IN(chars);
    text_add_field(&path, "/proc/self/fd/", fd);
    SYS(readlinkat, AT_FDCWD, chars, name, sizeof name - 1);
    if (text_equals(name, "anon_inode:[io_uring]"))
        files_note_unseen_closes();
    if (text_equals(name, "anon_inode:[perf_event]"))
        *has_counter = true;
    if (!text_equals(name, "anon_inode:[eventpoll]"))
        return;
    path = TEXT_IN(chars);
    text_add_field(&path, "/proc/self/fdinfo/", fd);
    text_each_line(chars, visit_registration, NULL);
}

void survey_descriptor(int fd, long file_system, bool *has_counter)
{
    if ((file_system == ANON_INODE_FS_MAGIC || file_system == PROC_SUPER_MAGIC) &&
        files_reports_once(fd))
        epolls_keep_away();
    if (file_system == ANON_INODE_FS_MAGIC)
        survey_anonymous(fd, has_counter);
}

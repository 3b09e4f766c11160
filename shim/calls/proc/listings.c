#include "shim/calls/proc/listings.h"

#include <dirent.h>
#include <unistd.h>

#include "shim/base/user_memory.h"
#include "shim/core/call/real.h"
#include "shim/core/files/files.h"
#include "shim/core/hidden/hidden.h"

enum { DOTS = 2 };

/* A struct dirent64 with just the room for an id. */
typedef struct Entry {
    uint64_t inode, next;
    uint16_t size;
    uint8_t type;
    char name[13];
} Entry;

/* Steps `*position` past the entry that it makes. */
static bool next_task(Entry *entry, uint64_t *position)
{
    *entry = (Entry){.inode = 1, .size = sizeof *entry, .type = DT_DIR};
    Text name = TEXT_IN(entry->name);
    if (*position <= DOTS) {
        /* The first thread is listed even after its end. */
        if (*position == DOTS)
            text_add_number(&name, process_id);
        else
            text_add(&name, *position ? ".." : ".");
        entry->next = ++*position;
        return true;
    }
    uint32_t index = *position - DOTS - 1;
    int tid = 0;
    for (Thread *thread; !tid || tid == process_id; tid = PEEK(thread->tid))
        if (!(thread = thread_next(&index)))
            return false;
    text_add_number(&name, entry->inode = tid);
    entry->next = *position = index + DOTS + 1;
    return true;
}

/* The real directory's offset keeps the place, so that rewinddir and seekdir work. */
static long list_tasks(const Call *call)
{
    uint64_t position = SYS(lseek, call->arg[0], 0, SEEK_CUR), ahead = position;
    long used = 0;
    for (Entry entry; next_task(&entry, &ahead); position = ahead, used += sizeof entry) {
        if (used + sizeof entry > (unsigned)call->arg[2]) {
            if (!used)
                return -EINVAL;
            break;
        }
        if (COPY_OUT(call->arg[1] + used, entry))
            return -EFAULT;
    }
    SYS(lseek, call->arg[0], position, SEEK_SET);
    return used;
}

static long drop_hidden(char *entries, long size)
{
    long kept = 0;
    for (long at = 0, length; at < size; at += length) {
        const Entry *entry = (const Entry *)(entries + at);
        const char *name = entry->name;
        uint64_t fd;
        length = entry->size;
        if (text_read_number(&name, 10, &fd) && hidden_is((int)fd))
            continue;
        for (long i = 0; i < length; i++)
            entries[kept++] = entries[at + i];
    }
    return kept;
}

long sys_getdents64(Call *call)
{
    FileKind kind = files_peek_kind((int)call->arg[0]);
    if (kind == FILE_TASK_LIST)
        return list_tasks(call);
    for (;;) {
        long size = real_call(call);
        if (kind != FILE_FD_LIST || size <= 0 || (size = drop_hidden((char *)call->arg[1], size)))
            return size;
    }
}

#include "shim/calls/proc/listings.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/base/user_memory.h"
#include "shim/calls/proc/inquiry.h"
#include "shim/calls/proc/marks.h"
#include "shim/core/call/real.h"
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
    uint64_t position = INQUIRE(lseek, call->arg[0], 0, SEEK_CUR), ahead = position;
    long used = 0;
    if (is_error((long)position))
        return (long)position;
    for (Entry entry; next_task(&entry, &ahead); position = ahead, used += sizeof entry) {
        if (used + sizeof entry > (unsigned)call->arg[2]) {
            if (!used)
                return -EINVAL;
            break;
        }
        if (COPY_OUT(call->arg[1] + used, entry))
            return -EFAULT;
    }
    INQUIRE(lseek, call->arg[0], (long)position, SEEK_SET);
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
    PlaceKind kind = mark_find((int)call->arg[0]).kind;
    if (kind == PLACE_TASK_LIST)
        return list_tasks(call);
    for (;;) {
        long size = real_call(call);
        if (kind != PLACE_FD_LIST || size <= 0 || (size = drop_hidden((char *)call->arg[1], size)))
            return size;
    }
}

unsigned listing_count_threads(void)
{
    unsigned count = 1;
    FOR_EACH_THREAD (thread)
        count += thread != thread_first;
    return count;
}

bool listing_is_stat_call(long number)
{
#ifdef __x86_64__
    if (number == SYS_stat || number == SYS_lstat)
        return true;
#endif
    return number == SYS_newfstatat || number == SYS_statx;
}

void listing_count_links(long number, long address)
{
    uint32_t links = DOTS + listing_count_threads();
    nlink_t wide = links;
    if (number == SYS_statx)
        COPY_OUT(address + offsetof(struct statx, stx_nlink), links);
    else
        COPY_OUT(address + offsetof(struct stat, st_nlink), wide);
}

long sys_fstat(Call *call)
{
    long error = real_call(call);
    if (!error && mark_find((int)call->arg[0]).kind == PLACE_TASK_LIST)
        listing_count_links(call->number, call->arg[1]);
    return error;
}

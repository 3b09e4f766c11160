#include "shim/calls/proc/thread_files.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "shim/base/user_memory.h"
#include "shim/calls/proc/inquiry.h"
#include "shim/calls/proc/marks.h"
#include "shim/calls/proc/thread_text.h"

static bool has_one_buffer(const Call *call)
{
    return call->number == SYS_read || call->number == SYS_pread64 || call->number == SYS_write;
}

static bool uses_position(const Call *call)
{
    return call->number == SYS_read || call->number == SYS_readv ||
           (call->number == SYS_preadv2 && call->arg[3] == -1);
}

/* Returns minus an error if the kernel would refuse that many. */
static long count_buffers(const Call *call)
{
    return has_one_buffer(call) ? 1 : (size_t)call->arg[2] > UIO_MAXIOV ? -EINVAL : call->arg[2];
}

static long read_buffer(const Call *call, long index, struct iovec *buffer)
{
    *buffer = (struct iovec){(void *)call->arg[1], call->arg[2]};
    return has_one_buffer(call) ? 0 : COPY_IN(*buffer, (struct iovec *)call->arg[1] + index);
}

static long copy_out(const Call *call, const char *chars, size_t size)
{
    long count = count_buffers(call), done = 0;
    for (long i = 0; i < count && size; i++) {
        struct iovec buffer;
        long error = read_buffer(call, i, &buffer);
        size_t piece = buffer.iov_len < size ? buffer.iov_len : size;
        if (error || arch_copy(buffer.iov_base, chars + done, piece))
            return done ? done : -EFAULT;
        done += (long)piece;
        size -= piece;
    }
    return count < 0 ? count : done;
}

static long renew_text(int fd, Place place, Text *text)
{
    char real[MARK_TEXT_ROOM] = "";
    long size = INQUIRE(pread64, fd, (long)real, sizeof real - 1, 0);
    if (size < 0)
        return size;
    if (size == sizeof real - 1)
        return -EFBIG;
    if (!thread_text_write(text, place, real))
        return -ESRCH;
    mark_save_text(fd, text);
    return 0;
}

/* As in the kernel, the text is made anew whenever it is read from its start. */
static __attribute__((noinline)) long read_text(Call *call, Place place, Handler *plain)
{
    char chars[MARK_TEXT_ROOM];
    Text text = TEXT_IN(chars);
    int fd = (int)call->arg[0];
    long offset = uses_position(call) ? INQUIRE(lseek, fd, 0, SEEK_CUR) : call->arg[3];
    if (offset < 0)
        return plain(call);
    if (offset)
        mark_load_text(fd, &text);
    long error = text.length ? 0 : renew_text(fd, place, &text);
    if (error)
        return error == -EFBIG ? plain(call) : error;
    offset = nanos_min(offset, (long)text.length);
    long size = copy_out(call, chars + offset, text.length - offset);
    if (size > 0 && uses_position(call))
        INQUIRE(lseek, fd, offset + size, SEEK_SET);
    return size;
}

long thread_file_read(Call *call, Handler *plain)
{
    Place place = mark_find((int)call->arg[0]);
    if (place.kind < PLACE_COMM)
        return plain(call);
    return call_has_borrowed_stack(call) ? read_text(call, place, plain) : NEEDS_BORROWED_STACK;
}

/* The kernel takes each buffer as a name, so the last one wins. */
static long write_name(const Call *call, int tid)
{
    long count = count_buffers(call), done = 0;
    for (long i = 0; i < count; i++) {
        struct iovec name;
        long error = read_buffer(call, i, &name);
        if (!error && (name.iov_len || has_one_buffer(call)))
            error = thread_set_name(tid, name.iov_base, name.iov_len);
        if (error)
            return done ? done : error;
        done += (long)name.iov_len;
    }
    return count < 0 ? count : done;
}

long thread_file_write(Call *call, Handler *plain)
{
    Place place = mark_find((int)call->arg[0]);
    if (place.kind != PLACE_COMM || !(INQUIRE(fcntl, call->arg[0], F_GETFL) & O_ACCMODE))
        return plain(call);
    if (place.tid != process_id)
        return write_name(call, place.tid);
    /* The first thread's name is the process's, so the kernel must know it too. */
    long result = plain(call);
    if (result >= 0)
        write_name(call, place.tid);
    return result;
}

long thread_file_duplicate(Call *call, Handler *plain)
{
    int command = (int)call->arg[1];
    long copy = plain(call);
    if (copy >= 0 &&
        (call->number != SYS_fcntl || command == F_DUPFD || command == F_DUPFD_CLOEXEC))
        mark_copy((int)call->arg[0], (int)copy);
    return copy;
}

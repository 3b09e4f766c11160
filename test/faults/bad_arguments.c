/* Spoils each pointer and length of a valid call in turn, and prints what comes of it. The output
 * under weft must equal that on kernel threads. */
#include "test/programs/support/common.h"

#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/uio.h>

/* These stand for arguments. Any other number stands for itself. */
enum {
    READABLE = 1 << 20, /* Descriptors */
    WRITABLE,
    PIPE_READER,
    PIPE_WRITER,
    LISTENER,
    UNCONNECTED,
    EPOLL,
    SELF, /* Ids */
    PROCESS,
    ZEROS, /* Pointers, which get spoiled */
    SPACE,
    BRIEFLY,
    VECTOR,
    MESSAGE,
    POLL_LIST,
    READ_SET,
    SIZE,
    ADDRESS,
    NO_STACK,
    WAITER,
    LENGTH, /* Lengths, likewise */
    ONE,
    SET_SIZE,
    SLOTS_END
};

typedef struct {
    const char *name;
    long number, args[6];
} Template;

#define CALL(name, ...)    \
    {                      \
#name, SYS_##name, \
        {                  \
            __VA_ARGS__    \
        }                  \
    }

static const Template templates[] = {
    CALL(read, READABLE, SPACE, LENGTH),
    CALL(read, PIPE_READER, SPACE, LENGTH),
    CALL(write, WRITABLE, ZEROS, 8),
    CALL(write, PIPE_WRITER, ZEROS, 8),
    CALL(readv, READABLE, VECTOR, ONE),
    CALL(writev, PIPE_WRITER, VECTOR, ONE),
    CALL(preadv2, PIPE_READER, VECTOR, ONE, -1),
    CALL(pwritev2, WRITABLE, VECTOR, ONE, -1),
    CALL(recvfrom, READABLE, SPACE, LENGTH, 0, ZEROS, SIZE),
    CALL(recvfrom, READABLE, SPACE, 8, MSG_WAITALL),
    CALL(sendto, WRITABLE, ZEROS, 8),
    CALL(recvmsg, READABLE, MESSAGE),
    CALL(sendmsg, WRITABLE, MESSAGE),
    CALL(recvmmsg, READABLE, MESSAGE, 1, 0, BRIEFLY),
    CALL(sendmmsg, WRITABLE, MESSAGE, 1),
    CALL(accept4, LISTENER, SPACE, SIZE),
    CALL(connect, UNCONNECTED, ADDRESS, LENGTH),
    CALL(setsockopt, READABLE, SOL_SOCKET, SO_RCVTIMEO, BRIEFLY, LENGTH),
    CALL(setsockopt, READABLE, SOL_SOCKET, SO_RCVLOWAT, SIZE, LENGTH),
    CALL(poll, POLL_LIST, ONE, 1),
    CALL(ppoll, POLL_LIST, ONE, BRIEFLY, ZEROS, SET_SIZE),
    CALL(select, 64, READ_SET, ZEROS, 0, BRIEFLY),
    CALL(pselect6, 64, READ_SET, 0, 0, BRIEFLY, ZEROS),
    CALL(pselect6, ONE, 0, 0, 0, BRIEFLY),
    CALL(epoll_wait, EPOLL, SPACE, ONE, 1),
    CALL(epoll_pwait2, EPOLL, SPACE, ONE, BRIEFLY, ZEROS, SET_SIZE),
    CALL(nanosleep, BRIEFLY, SPACE),
    CALL(clock_nanosleep, CLOCK_REALTIME, TIMER_ABSTIME, BRIEFLY, SPACE),
    CALL(clock_gettime, CLOCK_THREAD_CPUTIME_ID, SPACE),
    CALL(futex, ZEROS, FUTEX_WAIT_PRIVATE, 0, BRIEFLY),
    CALL(futex, ZEROS, FUTEX_WAIT, 0, BRIEFLY),
    CALL(futex, ZEROS, FUTEX_WAKE_PRIVATE, ONE),
    CALL(futex, ZEROS, FUTEX_WAKE, ONE),
    CALL(futex, ZEROS, FUTEX_CMP_REQUEUE_PRIVATE, ONE, ONE, SPACE, 0),
    CALL(futex, ZEROS, FUTEX_WAKE_OP_PRIVATE, 1, 1, SPACE, 0),
    CALL(futex, ZEROS, FUTEX_LOCK_PI_PRIVATE, 0, BRIEFLY),
    CALL(futex, ZEROS, FUTEX_UNLOCK_PI_PRIVATE),
    CALL(futex_waitv, WAITER, ONE, 0, BRIEFLY, CLOCK_MONOTONIC),
    CALL(get_robust_list, 0, SPACE, SIZE),
    CALL(rt_sigaction, SIGUSR2, ZEROS, SPACE, SET_SIZE),
    CALL(rt_sigprocmask, SIG_BLOCK, ZEROS, SPACE, SET_SIZE),
    CALL(rt_sigpending, SPACE, SET_SIZE),
    CALL(rt_sigtimedwait, ZEROS, SPACE, BRIEFLY, SET_SIZE),
    CALL(rt_tgsigqueueinfo, PROCESS, SELF, SIGWINCH, ZEROS),
    CALL(rt_sigqueueinfo, PROCESS, SIGWINCH, ZEROS),
    CALL(sigaltstack, NO_STACK, SPACE),
    CALL(signalfd4, -1, ZEROS, SET_SIZE),
    CALL(timer_create, CLOCK_MONOTONIC, ZEROS, SPACE),
    CALL(prctl, PR_SET_NAME, ZEROS),
    CALL(prctl, PR_GET_NAME, SPACE),
    CALL(sched_getaffinity, SELF, LENGTH, SPACE),
    CALL(sched_setaffinity, SELF, LENGTH, ZEROS),
    CALL(sched_getparam, SELF, SPACE),
    CALL(getrusage, 1, SPACE),
    CALL(openat, AT_FDCWD, ZEROS, O_RDONLY),
    CALL(readlink, ZEROS, SPACE, LENGTH),
    CALL(execve, ZEROS, ZEROS, ZEROS),
};

static struct {
    long zeros[128], space[128];
    struct timespec briefly;
    struct iovec vector[1025];
    struct mmsghdr message;
    struct pollfd poll_list;
    fd_set read_set;
    socklen_t size;
    struct sockaddr address;
    stack_t no_stack;
    struct futex_waitv waiter;
} memory;

static long slots[SLOTS_END - READABLE];
#define SLOT(name) slots[(name)-READABLE]

/* Every descriptor is ready, so that no call waits for long. */
static void open_descriptors(void)
{
    Channel sockets = socket_channel(), pipe = pipe_channel();
    int listener = listener_open(), epoll = MUST(epoll_create1(0));
    CHECK_EQ(write(sockets.writer, "12345678", 8) + write(pipe.writer, "12345678", 8), 16);
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, sockets.reader, &(struct epoll_event){.events = EPOLLIN}));
    MUST(getsockname(listener, &memory.address, &(socklen_t){sizeof memory.address}));
    listener_connect(listener);
    SLOT(READABLE) = sockets.reader;
    SLOT(WRITABLE) = sockets.writer;
    SLOT(PIPE_READER) = pipe.reader;
    SLOT(PIPE_WRITER) = pipe.writer;
    SLOT(LISTENER) = listener;
    SLOT(UNCONNECTED) = MUST(socket(AF_INET, SOCK_STREAM, 0));
    SLOT(EPOLL) = epoll;
}

static void fill_slots(void)
{
    const void *pointers[] = {memory.zeros,    memory.space,      &memory.briefly,  memory.vector,
                              &memory.message, &memory.poll_list, &memory.read_set, &memory.size,
                              &memory.address, &memory.no_stack,  &memory.waiter};
    memset(&memory, 0, sizeof memory);
    open_descriptors();
    memory.briefly.tv_nsec = 1000;
    memory.vector[0] = (struct iovec){memory.space, 8};
    memory.message.msg_hdr = (struct msghdr){.msg_iov = memory.vector, .msg_iovlen = 1};
    memory.poll_list = (struct pollfd){.fd = SLOT(READABLE), .events = POLLIN};
    FD_SET(SLOT(READABLE), &memory.read_set);
    memory.size = 16;
    memory.waiter = (struct futex_waitv){.uaddr = (uintptr_t)memory.zeros, .flags = FUTEX_32};
    memory.no_stack.ss_flags = SS_DISABLE;
    for (long i = 0; i < COUNT_OF(pointers); i++)
        SLOT(ZEROS + i) = (long)pointers[i];
    SLOT(SELF) = gettid();
    SLOT(PROCESS) = getpid();
    SLOT(LENGTH) = 16;
    SLOT(ONE) = 1;
    SLOT(SET_SIZE) = 8;
}

static void try_call(const Template *call, int spoiled, const char *how, long value)
{
    long args[6];
    int first_fd = MUST(dup(STDOUT_FILENO));
    fill_slots();
    for (int i = 0; i < 6; i++)
        args[i] = i == spoiled                ? value
                  : call->args[i] >= READABLE ? SLOT(call->args[i])
                                              : call->args[i];
    long result = syscall(call->number, args[0], args[1], args[2], args[3], args[4], args[5]);
    printf("%ld %s, argument %d %s: %s\n", call - templates, call->name, spoiled, how,
           result < 0 ? strerrorname_np(errno) : "succeeds");
    fflush(stdout);
    for (int fd = first_fd; fd < first_fd + 16; fd++)
        close(fd);
}

static void spoil_everything(long index UNUSED)
{
    /* Of a file, since the kernel refuses some futex calls on anonymous read-only memory. */
    char *pages = MUST(mmap(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE, file_open(2 * PAGE), 0));
    char *past_file = MUST(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, file_open(0), 0));
    MUST(mprotect(pages + PAGE, PAGE, PROT_NONE));
    for (const Template *call = templates; call < templates + COUNT_OF(templates); call++) {
        try_call(call, -1, "as it should be", 0);
        for (int i = 0; i < 6; i++) {
            if (call->args[i] >= LENGTH) {
                try_call(call, i, "zero", 0);
                try_call(call, i, "negative", -1);
                try_call(call, i, "huge", INT_MAX);
            } else if (call->args[i] >= ZEROS) {
                try_call(call, i, "inaccessible", (long)pages + PAGE);
                try_call(call, i, "read-only", (long)pages);
                try_call(call, i, "at a mapping's end", (long)pages + PAGE - 4);
                try_call(call, i, "past a file's end", (long)past_file);
                try_call(call, i, "non-canonical", 1L << 62);
                try_call(call, i, "in the kernel", -4 * MIB);
            }
        }
    }
}

/* A fault inside weft must not depend on what the program does with the signal. */
SCENARIO(bad_arguments)
{
    signal(SIGBUS, SIG_IGN);
    block(SIGSEGV);
    thread_run(spoil_everything, 0);
}

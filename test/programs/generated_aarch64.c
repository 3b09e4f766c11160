/* System calls in code that the program writes, moves and protects as a JIT does. */
#include "support/common.h"

enum { CODE_SIZE = 32, SVC_INDEX = 6 };
enum { WRITABLE = PROT_READ | PROT_WRITE, RUNNABLE = PROT_READ | PROT_EXEC };

static RawCall *generated;

static void check_identity(long index UNUSED)
{
    CHECK_EQ(generated(SYS_gettid, 0, 0, 0, 0), gettid());
}

static char *reserve(size_t size)
{
    return MUST(mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

static void copy_code_to(char *page, int rights)
{
    MUST(mprotect(generated, PAGE, WRITABLE));
    MUST(mprotect(page, PAGE, rights | WRITABLE));
    memcpy(page, generated, CODE_SIZE);
    __builtin___clear_cache(page, page + CODE_SIZE);
    MUST(mprotect(page, PAGE, rights));
    MUST(munmap(generated, PAGE));
    generated = (RawCall *)page;
}

CASE(writable_code_has_its_own_bytes)
{
    char original[CODE_SIZE];
    memcpy(original, generated = generate_call(), CODE_SIZE);
    thread_run(check_identity, 0);
    copy_code_to(reserve(PAGE), RUNNABLE);
    thread_run(check_identity, 0);
    MUST(mprotect(generated, PAGE, WRITABLE));
    CHECK(memcmp((void *)generated, original, CODE_SIZE) == 0);
}

CASE(code_may_be_remapped)
{
    generated = generate_call();
    thread_run(check_identity, 0);
    generated = MUST(mremap(generated, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, reserve(PAGE)));
    thread_run(check_identity, 0);
}

CASE(shrinking_leaves_no_trace_of_code)
{
    char *pages = reserve(2 * PAGE), *tail = pages + PAGE;
    generated = generate_call();
    make_first_thread();
    copy_code_to(tail, RUNNABLE);
    MUST(mremap(pages, 2 * PAGE, PAGE, 0));
    MUST(mmap(tail, PAGE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
    MUST(mremap(tail, PAGE, PAGE, 0));
    *(volatile char *)tail = 1;
}

CASE(memory_mapped_over_code_keeps_its_rights)
{
    char *page = (char *)generate_call();
    make_first_thread();
    MUST(mmap(page, PAGE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    page = MUST(mremap(page, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
    *(volatile char *)page = 1;
}

static void fill_and_wait(long fd)
{
    static char bytes[2 * LARGEST_PAGE];
    CHECK_EQ(generated(SYS_write, fd, (long)bytes, 2 * PAGE, 0), 2 * PAGE);
}

CASE(code_may_be_rewritten_while_a_call_in_it_blocks)
{
    Channel channel = pipe_channel();
    MUST(fcntl(channel.writer, F_SETPIPE_SZ, PAGE));
    generated = generate_call();
    pthread_t writer = thread_start(fill_and_wait, channel.writer);
    await_events(channel.reader, POLLIN);
    MUST(mprotect(generated, PAGE, WRITABLE));
    generate_call(); /* It would get the stub, if that were free. */
    MUST(mprotect(generated, PAGE, RUNNABLE));
    drain(channel.reader, 2 * PAGE);
    thread_join(writer);
}

static void call_many_times(long index)
{
    for (int i = 0; i < 100; i++)
        check_identity(index);
}

CASE(call_far_from_any_free_page)
{
    generated = generate_call();
    make_first_thread();
    copy_code_to(reserve(400 * MIB) + 200 * MIB, RUNNABLE);
    if (under_weft())
        CHECK_EQ(((const uint32_t *)generated)[SVC_INDEX] >> 16, 0); /* udf, and no branch */
    thread_run(call_many_times, 0);
    child_join(child_start(call_many_times, 0));
}

CASE(far_call_in_execute_only_code)
{
    generated = generate_call();
    make_first_thread();
    copy_code_to(reserve(400 * MIB) + 200 * MIB, PROT_EXEC);
    thread_run(call_many_times, 0);
}

static void leave_quietly(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    exit(0);
}

CASE(bad_instruction_in_execute_only_code_reaches_its_handler)
{
    char *zeroes = reserve(PAGE);
    handle(SIGILL, leave_quietly, 0);
    make_first_thread();
    MUST(mprotect(zeroes, PAGE, PROT_EXEC));
    ((RawCall *)zeroes)(0, 0, 0, 0, 0);
    FAIL("zeroes ran as code");
}

CASE(code_from_a_file_outlives_the_dropping_of_its_pages)
{
    int fd = MUST(memfd_create("code", 0));
    CHECK_EQ(write(fd, (void *)generate_call(), CODE_SIZE), CODE_SIZE);
    make_first_thread();
    generated = MUST(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0));
    MUST(mprotect(generated, PAGE, RUNNABLE));
    MUST(madvise(generated, PAGE, MADV_DONTNEED));
    thread_run(check_identity, 0);
}

static atomic_bool was_interrupted;

static void read_until_interrupted(long fd)
{
    char byte;
    CHECK_EQ(generated(SYS_read, fd, (long)&byte, 1, 0), -EINTR);
    was_interrupted = true;
}

/* weft finds out when it interrupts such a call, as it does to deliver a signal. */
SCENARIO(blocks_in_writable_code)
{
    generated = generate_call();
    copy_code_to(reserve(PAGE), RUNNABLE | WRITABLE);
    handle(SIGUSR1, do_nothing, 0);
    pthread_t reader = thread_start(read_until_interrupted, pipe_channel().reader);
    while (!was_interrupted) {
        pthread_kill(reader, SIGUSR1);
        settle();
    }
    thread_join(reader);
}

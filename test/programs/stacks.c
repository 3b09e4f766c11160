/* A thread's stack is what it asked for, and ends in a guard. */
#include "support/common.h"

#include <gnu/libc-version.h>
#include <ucontext.h>

typedef struct {
    char *bottom;
    size_t size, guard;
} Stack;

static Stack own_stack(void)
{
    pthread_attr_t attributes;
    Stack stack;
    CHECK_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    pthread_attr_getstack(&attributes, (void **)&stack.bottom, &stack.size);
    pthread_attr_getguardsize(&attributes, &stack.guard);
    pthread_attr_destroy(&attributes);
    return stack;
}

static void run_with_sizes(size_t stack, size_t guard, Body *body)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK_EQ(pthread_attr_setstacksize(&attributes, stack), 0);
    CHECK_EQ(pthread_attr_setguardsize(&attributes, guard), 0);
    thread_join(thread_start_with(&attributes, body, (long)guard));
}

static void probe_guard(long least_guard)
{
    int file = file_open(0);
    Stack stack = own_stack();
    CHECK_GE(stack.guard, least_guard);
    CHECK_EQ(write(file, stack.bottom, 1), 1);
    for (long depth = PAGE; depth <= least_guard; depth += PAGE)
        CHECK_ERRNO(syscall(SYS_write, file, stack.bottom - depth, 1), EFAULT);
    close(file);
}

/* Later rounds get stacks that earlier ones, with other guards, gave back. */
CASE(guard_is_as_large_as_asked)
{
    for (long round = 0; round < 60; round++)
        run_with_sizes((1 + round % 5) * 4 * MIB, (1 + round % 3 * 8) * PAGE, probe_guard);
}

static void touch_the_bottom(long guard UNUSED)
{
    volatile char *bottom = own_stack().bottom;
    for (long offset = 0; offset < MIB; offset += PAGE)
        bottom[offset] = 1;
}

/* These are too large for glibc's own cache. */
CASE(no_guard_outlives_its_thread)
{
    for (long round = 0; round < 6; round++) {
        long guard = (2 - round % 3) * LARGEST_PAGE;
        run_with_sizes(64 * MIB - guard, guard, touch_the_bottom);
    }
}

static void make_a_guard(long guard UNUSED)
{
    touch_the_bottom(0);
    MUST(mprotect(own_stack().bottom + LARGEST_PAGE, PAGE, PROT_NONE));
}

CASE(no_guard_that_a_thread_made_outlives_it)
{
    for (long round = 0; round < 6; round++)
        run_with_sizes(64 * MIB, PAGE, make_a_guard);
}

static void lock_a_page(long guard UNUSED)
{
    require(mlock(own_stack().bottom, PAGE) == 0, "the right to lock memory");
}

CASE(memory_lock_ends_with_its_stack)
{
    run_with_sizes(64 * MIB, PAGE, lock_a_page);
    CHECK_EQ(own_status("VmLck"), 0);
}

static void read_the_mapping_around_the_stack(long index UNUSED)
{
    char line[PATH_MAX], *rest;
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    while (fgets(line, sizeof line, maps)) {
        uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);
        for (uintptr_t at = start; (uintptr_t)line - start < end - start && at < end; at += PAGE)
            (void)*(volatile char *)at;
    }
    fclose(maps);
}

CASE(what_maps_calls_readable_is_readable)
{
    require(strverscmp(gnu_get_libc_version(), "2.42") < 0, "a glibc without guard markers");
    crowd_run(SEVERAL, read_the_mapping_around_the_stack);
}

static void write_below_the_stack(long index UNUSED)
{
    *(volatile char *)(own_stack().bottom - 1) = 1;
}

FATAL_CASE(write_to_the_guard_is_fatal, SIGSEGV)
{
    thread_run(write_below_the_stack, 0);
}

static void block_and_compute(long index UNUSED)
{
    Channel channel = socket_channel();
    CHECK_EQ(poll(&(struct pollfd){.fd = channel.reader, .events = POLLIN}, 1, 1), 0);
    reschedule();
    burn(25 * MS);
}

CASE(smallest_stack_is_enough)
{
    spinners_start(SEVERAL);
    run_with_sizes(PTHREAD_STACK_MIN, PAGE, block_and_compute);
    spinners_stop();
}

static void check_stack_is(long bottom)
{
    CHECK_EQ(own_stack().bottom, bottom);
    reschedule();
}

CASE(own_stack_may_be_unmapped_after_join)
{
    for (int i = 0; i < MANY; i++) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK;
        char *stack = MUST(mmap(NULL, MIB, PROT_READ | PROT_WRITE, flags, -1, 0));
        pthread_attr_t attributes;
        CHECK_EQ(stack[MIB - 2 * PAGE] | stack[MIB - 1000], 0);
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, stack, MIB);
        thread_join(thread_start_with(&attributes, check_stack_is, (long)stack));
        memset(stack + MIB - 4 * PAGE, 0xff, 4 * PAGE);
        MUST(munmap(stack, MIB));
    }
}

static void coroutine(void)
{
    CHECK(is_blocked(SIGUSR1));
    block_and_compute(0);
}

static void switch_to_a_coroutine(long index UNUSED)
{
    ucontext_t caller, callee;
    MUST(getcontext(&callee));
    callee.uc_stack = (stack_t){.ss_sp = malloc(64 * KIB), .ss_size = 64 * KIB};
    callee.uc_link = &caller;
    sigaddset(&callee.uc_sigmask, SIGUSR1);
    makecontext(&callee, coroutine, 0);
    MUST(swapcontext(&caller, &callee));
    CHECK(!is_blocked(SIGUSR1));
    free(callee.uc_stack.ss_sp);
}

CASE(coroutines_block_on_their_own_stacks)
{
    crowd_run(SEVERAL, switch_to_a_coroutine);
}

CASE(main_stack_still_grows)
{
    make_first_thread();
    volatile char *deep = __builtin_alloca(2 * MIB);
    for (long offset = 2 * MIB - 1; offset >= 0; offset -= PAGE)
        deep[offset] = 1;
    reschedule();
    Stack stack = own_stack();
    CHECK(stack.bottom < deep && deep < stack.bottom + stack.size);
}

/* Calls that never block. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pattern.h"

#define ANY_FILE "/usr/bin/env"

static void call_libc(long me UNUSED)
{
    syscall(SYS_getppid);
}

#ifdef __x86_64__
static void call_inline(long me UNUSED)
{
    long result = SYS_getppid;
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
}
#endif

static void stat_file(long me UNUSED)
{
    struct stat status;
    CHECK(stat(ANY_FILE, &status) == 0);
}

static void open_close(long me UNUSED)
{
    CHECK(close(open(ANY_FILE, O_RDONLY)) == 0);
}

static void open_read(long me UNUSED)
{
    char byte;
    int fd = open(ANY_FILE, O_RDONLY);
    CHECK(read(fd, &byte, 1) == 1);
    close(fd);
}

static void map_unmap(long me UNUSED)
{
    enum { BYTES = 1 << 16 };
    char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    *memory = 1;
    munmap(memory, BYTES);
}

static void read_own_clock(long me UNUSED)
{
    clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void ask_processor(long me UNUSED)
{
    CHECK(sched_getcpu() >= 0);
}

const Pattern call_patterns[] = {
    {"plain_call", repeat_body, call_libc, .threads = 1, .rounds = 1000000},
#ifdef __x86_64__
    {"inline_call", repeat_body, call_inline, .threads = 1, .rounds = 200000},
#endif
    {"stat_call", repeat_body, stat_file, .threads = 1, .rounds = 200000},
    {"open_close", repeat_body, open_close, .threads = 2, .rounds = 100000},
    {"open_read", repeat_body, open_read, .threads = 2, .rounds = 100000},
    {"map_unmap", repeat_body, map_unmap, .threads = 1, .rounds = 30000},
    {"thread_clock", repeat_body, read_own_clock, .threads = 1, .rounds = 200000},
    {"which_cpu", repeat_body, ask_processor, .threads = 1, .rounds = 20000000},
    {0},
};

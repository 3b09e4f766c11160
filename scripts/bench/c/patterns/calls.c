/* Calls that never block. */
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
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

static long (*generated)(void);

static void call_generated(long me UNUSED)
{
    generated();
}

static double generate_and_repeat(void)
{
    /* mov $SYS_getppid, %eax; syscall; ret */
    static const unsigned char code[] = {0xb8, SYS_getppid, 0, 0, 0, 0x0f, 0x05, 0xc3};
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    generated = memcpy(page, code, sizeof code);
    return repeat_body();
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

static void read_own_usage(long me UNUSED)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
}

static void read_own_stat(long me UNUSED)
{
    char text[1024];
    int fd = open("/proc/self/stat", O_RDONLY);
    CHECK(read(fd, text, sizeof text) > 0);
    close(fd);
}

static void keep_priority(long me UNUSED)
{
    CHECK(setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0)) == 0);
}

static void pin_and_restore(long me UNUSED)
{
    cpu_set_t before, here = {0};
    CPU_SET(sched_getcpu(), &here);
    CHECK(sched_getaffinity(0, sizeof before, &before) == 0);
    CHECK(sched_setaffinity(0, sizeof here, &here) == 0);
    CHECK(sched_setaffinity(0, sizeof before, &before) == 0);
}

const Pattern call_patterns[] = {
    {"plain_call", repeat_body, call_libc, .threads = 1, .rounds = 1000000},
#ifdef __x86_64__
    {"inline_call", repeat_body, call_inline, .threads = 1, .rounds = 200000},
    {"generated_call", generate_and_repeat, call_generated, .threads = 1, .rounds = 100000},
#endif
    {"stat_call", repeat_body, stat_file, .threads = 1, .rounds = 200000},
    {"open_close", repeat_body, open_close, .threads = 2, .rounds = 100000},
    {"open_read", repeat_body, open_read, .threads = 2, .rounds = 100000},
    {"map_unmap", repeat_body, map_unmap, .threads = 1, .rounds = 30000},
    {"thread_clock", repeat_body, read_own_clock, .threads = 1, .rounds = 200000},
    {"which_cpu", repeat_body, ask_processor, .threads = 1, .rounds = 20000000},
    {"thread_usage", repeat_body, read_own_usage, .threads = 1, .rounds = 200000},
    {"own_stat", repeat_body, read_own_stat, .threads = 1, .rounds = 10000},
    {"same_priority", repeat_body, keep_priority, .threads = 1, .rounds = 100000},
    {"pin_and_restore", repeat_body, pin_and_restore, .threads = 1, .rounds = 4000},
    {0},
};

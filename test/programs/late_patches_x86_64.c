/* Sites outside libc are patched once they have trapped, while other threads run them. */
#include "support/common.h"

enum { CALLS = 3000 };

typedef long Site(void);

/* Each returns what gettid does. They start `offset` bytes into a cache line. */
#define SITE(name, offset, body)                                                              \
    Site name;                                                                                \
    __asm__(".text; .p2align 6; .fill " #offset ", 1, 0x90; " #name ": .cfi_startproc; " body \
            "; ret; .cfi_endproc; .p2align 4")

SITE(with_room, 0, "mov $186, %eax; syscall");
SITE(across_lines, 63, "mov $186, %eax; syscall");
SITE(further_back, 0, "mov $186, %edx; xor %esi, %esi; mov %edx, %eax; syscall");
SITE(by_way_of_padding, 0,
     "mov $186, %dx; jmp 1f; 1: movzwl %dx, %eax; syscall; nop; nop; nop; nop; nop");
SITE(with_no_room, 0, "mov $186, %eax; jmp 1f; 1: syscall");

static Site *const sites[] = {with_room, across_lines, further_back, by_way_of_padding};

static void call_often(long site)
{
    for (long id = gettid(), i = 0; i < CALLS; i++)
        CHECK_EQ(((Site *)site)(), id);
}

static void call_each(long index UNUSED)
{
    for (long i = 0; i < COUNT_OF(sites); i++)
        call_often((long)sites[i]);
}

CASE(every_shape_of_site_works_throughout)
{
    crowd_run(SEVERAL, call_each);
    CHECK(!strstr(read_text("/proc/self/maps"), " rwx"));
}

CASE(a_site_with_no_room_goes_on_working)
{
    thread_run(call_often, (long)with_no_room);
}

CASE(patches_work_in_a_child_with_and_without_threads)
{
    thread_run(call_each, 0);
    pid_t child = MUST(fork());
    if (!child) {
        call_each(0);
        crowd_run(SEVERAL, call_each);
        _exit(0);
    }
    child_join(child);
}

static void read_own_clock(long index UNUSED)
{
    for (long last = 0, i = 0; i < CALLS; i++) {
        long time = clock_read(CLOCK_THREAD_CPUTIME_ID);
        CHECK_GE(time, last);
        last = time;
    }
}

CASE(the_vdso_falls_back_to_a_call)
{
    crowd_run(SEVERAL, read_own_clock);
}

CASE(code_that_the_program_can_write_is_left_alone)
{
    unsigned char *code = (unsigned char *)with_room, before[8];
    MUST(mprotect(code - (uintptr_t)code % PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC));
    memcpy(before, code, sizeof before);
    thread_run(call_often, (long)with_room);
    CHECK(!memcmp(before, code, sizeof before));
    code[1] = SYS_getpid;
    CHECK_EQ(with_room(), getpid());
}

static void end_well(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    _exit(0);
}

/* As when a library is unloaded, and another takes its place. */
CASE(bad_instruction_where_a_patch_was_raises_its_signal)
{
    enum { TO_PADDING = 17 };
    static const unsigned char undefined[] = {0x0f, 0x0b};
    unsigned char *code = (unsigned char *)by_way_of_padding + TO_PADDING;
    thread_run(call_often, (long)by_way_of_padding);
    CHECK_EQ(*code == 0xe9, under_weft());
    MUST(mprotect(code - (uintptr_t)code % PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC));
    memcpy(code, undefined, sizeof undefined);
    handle(SIGILL, end_well, 0);
    ((Site *)code)();
    FAIL("no signal came");
}

static atomic_int arrived;
static atomic_bool is_over;

static void call_until_over(long index)
{
    for (arrived++; !is_over;)
        call_each(index);
}

static void call_in_handler(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    CHECK_EQ(with_room(), gettid());
}

CASE(signals_may_land_anywhere_on_the_way)
{
    handle(SIGUSR1, call_in_handler, 0);
    Crowd crowd = crowd_start(2, call_until_over);
    AWAIT(arrived == 2);
    for (int i = 0; i < CALLS; i++) {
        CHECK_EQ(pthread_kill(crowd.threads[i % 2], SIGUSR1), 0);
        nap(i % 8);
    }
    is_over = true;
    crowd_join(crowd);
}

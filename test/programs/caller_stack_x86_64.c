/* A system call harms nothing below its caller's stack pointer, and the kernel's probes work. */
#include "support/common.h"

#include <linux/perf_event.h>
#include <sys/select.h>
#include <ucontext.h>

enum { PAINT = 0x55 };

typedef struct {
    unsigned char neighbor[8 * KIB], stack[KIB];
} Memory;

static void wait_a_little(void)
{
    MUST(select(0, NULL, NULL, NULL, &(struct timeval){0, 1000}));
}

void call_on_stack(void (*function)(void), void *top);
__asm__(".pushsection .text\n"
        "call_on_stack:\n"
        "    push %rbp\n"
        "    mov %rsp, %rbp\n"
        "    mov %rsi, %rsp\n"
        "    call *%rdi\n"
        "    leave\n"
        "    ret\n"
        ".popsection");

static void check_paint(const Memory *memory)
{
    for (long i = 0; i < COUNT_OF(memory->neighbor); i++)
        CHECK_EQ(memory->neighbor[i], PAINT);
}

static void check_neighbor_survives(Memory *memory)
{
    ucontext_t caller, callee;
    wait_a_little(); /* The loader needs much stack to bind a symbol. */
    memset(memory->neighbor, PAINT, sizeof memory->neighbor);
    MUST(getcontext(&callee));
    callee.uc_stack = (stack_t){.ss_sp = memory->stack, .ss_size = sizeof memory->stack};
    callee.uc_link = &caller;
    makecontext(&callee, wait_a_little, 0);
    MUST(swapcontext(&caller, &callee));
    check_paint(memory);
}

static pthread_barrier_t barrier;

static void use_the_heap(long index UNUSED)
{
    Memory *memory = malloc(sizeof *memory);
    pthread_barrier_wait(&barrier);
    check_neighbor_survives(memory);
    free(memory);
}

CASE(small_coroutine_leaves_its_neighbor_alone)
{
    pthread_barrier_init(&barrier, NULL, MANY + 1);
    Crowd crowd = crowd_start(MANY, use_the_heap);
    use_the_heap(0);
    crowd_join(crowd);
}

static void switch_by_hand(long index UNUSED)
{
    Memory *memory = malloc(sizeof *memory);
    wait_a_little();
    memset(memory->neighbor, PAINT, sizeof memory->neighbor);
    for (int round = 0; round < 3; round++)
        call_on_stack(wait_a_little, memory + 1);
    check_paint(memory);
    free(memory);
}

CASE(coroutine_may_be_entered_without_libc)
{
    thread_run(switch_by_hand, 0);
    switch_by_hand(0);
}

static void use_own_stack(long index UNUSED)
{
    Memory memory;
    check_neighbor_survives(&memory);
}

CASE(coroutine_may_lie_within_its_threads_stack)
{
    thread_run(use_own_stack, 0);
    use_own_stack(0);
}

static char *guard;

static void make_guard_and_wait(void)
{
    MUST(mprotect(guard, PAGE, PROT_NONE));
    wait_a_little();
}

static void call_beside_own_guard(long index UNUSED)
{
    char room[4 * 4096];
    guard = room + (-(uintptr_t)room & (PAGE - 1));
    wait_a_little();
    MUST(mprotect(NULL, 0, PROT_NONE)); /* Binds the symbol. */
    call_on_stack(make_guard_and_wait, guard + PAGE + 256);
    MUST(mprotect(guard, PAGE, PROT_READ | PROT_WRITE));
    guard = NULL;
}

CASE(call_may_be_near_a_guard_that_its_thread_made)
{
    thread_run(call_beside_own_guard, 0);
    call_beside_own_guard(0);
}

static __attribute__((noinline)) long successor(long number)
{
    __asm__ volatile("" : "+r"(number));
    return number + 1;
}

extern const char program_start[] __asm__("__executable_start");

CASE(return_probe_fires)
{
    const char *type = "/sys/bus/event_source/devices/uprobe/type";
    require(access(type, R_OK) == 0, "uprobes");
    struct perf_event_attr probe = {.type = strtol(read_text("%s", type), NULL, 10),
                                    .size = sizeof probe,
                                    .config = 1, /* on return */
                                    .uprobe_path = (uintptr_t) "/proc/self/exe",
                                    .probe_offset = (const char *)successor - program_start};
    make_first_thread();
    int counter = (int)syscall(SYS_perf_event_open, &probe, 0, -1, -1, 0);
    require(counter >= 0, "the right to probe");
    uint64_t hits;
    for (long i = 0; i < MANY; i++) {
        CHECK_EQ(successor(i), i + 1);
        CHECK_EQ(inline_call(SYS_gettid, 0, 0, 0, 0), gettid());
    }
    CHECK_EQ(read(counter, &hits, sizeof hits), sizeof hits);
    CHECK_EQ(hits, MANY);
}

/* A patch never changes what the code does. The input is assembled and run, patched, and run again;
 * the registers at each system call and at the end, and the memory, must be the same. No call
 * reaches the kernel: Syscall User Dispatch traps them all. */
#include "assembler.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { CALLS_MAX = 16, SITES_MAX = 64 };

static const int compared[] = {REG_RAX, REG_RDX, REG_RSI, REG_RDI, REG_R8,
                               REG_R9,  REG_R10, REG_RSP, REG_EFL};

typedef struct {
    greg_t states[CALLS_MAX + 1][sizeof compared / sizeof *compared];
    long count;
    uint8_t data[DATA_SIZE];
} Trace;

/* Mapped below 4 GiB, where nothing else makes calls. */
typedef struct {
    uint8_t code[ASSEMBLY_MAX], stubs[SITES_MAX][ARCH_STUB_MAX], gate[16];
    _Alignas(ARCH_PAGE) uint8_t data[DATA_SIZE];
    uint8_t red_zone[ARCH_RED_ZONE];
} Arena;

static Arena *arena;
static Trace *trace;
static sigjmp_buf finished;

static void record(int signal, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    (void)info;
    /* `hlt` faults; so may the middle of a patch, but hardly on that very byte. */
    REQUIRE(signal == SIGSYS || (signal == SIGSEGV && *(uint8_t *)registers[REG_RIP] == 0xf4));
    for (size_t i = 0; i < sizeof compared / sizeof *compared; i++)
        trace->states[trace->count][i] = registers[compared[i]];
    if (trace->count++ == CALLS_MAX || signal == SIGSEGV)
        siglongjmp(finished, 1);
    registers[REG_RAX] = 1000 + trace->count;
}

static void set_up(void)
{
    /* As the real gate does when it declines: lea -2(%rcx), %r11; jmp *%r11. */
    static const uint8_t gate[] = {0x4c, 0x8d, 0x59, 0xfe, 0x41, 0xff, 0xe3};
    static char signal_stack[1 << 17];
    arena = mmap(NULL, sizeof *arena, PROT_READ | PROT_WRITE | PROT_EXEC,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    REQUIRE(arena != MAP_FAILED && !arch_decoder_open());
    memcpy(arena->gate, gate, sizeof gate);
    REQUIRE(!sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL));
    REQUIRE(!prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 1L << 32, 1L << 62, NULL));
}

static __attribute__((noinline)) void enter(void)
{
    __asm__ volatile("mov %0, %%rsp; mov $1, %%eax; mov $2, %%edx; mov $3, %%esi; mov $4, %%edi\n"
                     "mov $5, %%r8d; mov $6, %%r9d; mov $24, %%r10d; cmp %%eax, %%edx; jmp *%1"
                     :
                     : "b"(arena->red_zone + ARCH_RED_ZONE), "c"(arena->code)
                     : "memory");
}

static void run(Trace *into)
{
    struct sigaction action = {.sa_sigaction = record, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    struct sigaction fuzzers;
    sigfillset(&action.sa_mask);
    trace = memset(into, 0, sizeof *into);
    memset(arena->data, 1, sizeof arena->data);
    memset(arena->red_zone, 2, sizeof arena->red_zone);
    sigaction(SIGSYS, &action, NULL);
    sigaction(SIGSEGV, &action, &fuzzers);
    if (!sigsetjmp(finished, true)) {
        /* The frame of the fuzzer's own alarm would land in the data. */
        sigset_t alarm;
        sigemptyset(&alarm);
        sigaddset(&alarm, SIGALRM);
        sigprocmask(SIG_BLOCK, &alarm, NULL);
        enter();
    }
    sigaction(SIGSEGV, &fuzzers, NULL);
    memcpy(into->data, arena->data, sizeof into->data);
}

static bool find(const void *table, const uint8_t *address, Code *function)
{
    const Code *functions = table;
    *function = functions[address >= functions[0].end];
    return address >= function->start && address < function->end;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Trace before, after;
    Code functions[2];
    Site sites[SITES_MAX];
    if (!arena)
        set_up();
    assemble((Input){data, data + size}, arena->code, arena->data, functions);
    Code text = {arena->code, functions[1].end};
    size_t count = arch_patch_plan(text, find, functions, sites, SITES_MAX, &(Leftovers){0});
    if (!count)
        return 0;
    run(&before);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(arch_patch_write_stub(&sites[i], arena->stubs[i], arena->gate));
        REQUIRE(arch_patch_write_jump(sites[i].start, arena->stubs[i]));
    }
    run(&after);
    REQUIRE(memcmp(&before, &after, sizeof before) == 0);
    return 0;
}

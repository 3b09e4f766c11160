#include "common.h"

#include <sys/ptrace.h>
#include <sys/user.h>

const bool division_by_zero_faults = true, handlers_inherit_rounding = false;
const char condition_version[] = "GLIBC_2.3.2";
const size_t hook_size = 5;
const unsigned char breakpoint[] = {0xcc};
const size_t breakpoint_size = sizeof breakpoint;

long inline_call(long number, long first, long second, long third, long fourth)
{
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}

RawCall *generate_call(void)
{
    static const unsigned char code[] = {
        0x48, 0x89, 0xf8, /* mov %rdi, %rax */
        0x48, 0x89, 0xf7, /* mov %rsi, %rdi */
        0x48, 0x89, 0xd6, /* mov %rdx, %rsi */
        0x48, 0x89, 0xca, /* mov %rcx, %rdx */
        0x4d, 0x89, 0xc2, /* mov %r8, %r10 */
        0x0f, 0x05,       /* syscall */
        0xc3,             /* ret */
    };
    void *page = MUST(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    memcpy(page, code, sizeof code);
    MUST(mprotect(page, PAGE, PROT_READ | PROT_EXEC));
    return (RawCall *)page;
}

/* It needs no stack. */
long start_raw_thread(void)
{
    long flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    long result = SYS_clone;
    __asm__ volatile("syscall; test %%eax, %%eax; jnz 2f\n"
                     "1: mov %[pause], %%eax; syscall; jmp 1b\n"
                     "2:"
                     : "+a"(result)
                     : "D"(flags), "S"(0L), [pause] "i"(SYS_pause)
                     : "rcx", "r11", "memory");
    return result;
}

void copy_through_raw_thread(void *stack_top, long value, volatile long *copy)
{
    long flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    long result = SYS_clone;
    __asm__ volatile("movq %[value], %%xmm9; syscall; test %%eax, %%eax; jnz 1f\n"
                     "movq %%xmm9, (%[copy]); mov %[exit], %%eax; syscall\n"
                     "1:"
                     : "+a"(result)
                     : "D"(flags),
                       "S"(stack_top), [value] "r"(value), [copy] "b"(copy), [exit] "i"(SYS_exit)
                     : "rcx", "r11", "xmm9", "memory");
    CHECK_LT(0, result);
}

void run_bad_instruction(long unused UNUSED)
{
    __builtin_trap();
}

uintptr_t context_sp(const void *context)
{
    return ((const ucontext_t *)context)->uc_mcontext.gregs[REG_RSP];
}

void context_set_result(void *context, long result)
{
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] = result;
}

/* "mov $39, %eax; syscall; ret", which here is data. */
#define LOOKALIKE 0xb8, 39, 0, 0, 0, 0x0f, 0x05, 0xc3
#define TEXT_OF(...) #__VA_ARGS__
#define EXPANDED_TEXT_OF(...) TEXT_OF(__VA_ARGS__)
__asm__(".pushsection .text\n"
        ".globl data_among_code\n"
        "data_among_code: .cfi_startproc\n"
        ".byte " EXPANDED_TEXT_OF(LOOKALIKE) "\n.cfi_endproc\n.popsection");
const unsigned char lookalike[] = {LOOKALIKE};

unsigned char *find_load_of_number(unsigned char *wrapper)
{
    unsigned char *site = memmem(wrapper, 32, "\x0f\x05", 2);
    CHECK(site);
    return site - 5;
}

void crash_at(uintptr_t address, CrashSite *expected)
{
    expected->marker = 0x5eed;
    __asm__ volatile("lea 1f(%%rip), %%rax; mov %%rax, (%[site]); mov %%rsp, 8(%[site])\n"
                     "1: movb $0, (%[bad])"
                     :
                     : [site] "r"(expected), [bad] "r"(address), "b"(expected->marker)
                     : "rax", "memory");
}

CrashSite read_crash_site(pid_t tracee)
{
    struct user_regs_struct registers = {0};
    MUST(ptrace(PTRACE_GETREGS, tracee, 0L, &registers));
    return (CrashSite){registers.rip, registers.rsp, registers.rbx};
}

#include "common.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

const bool division_by_zero_faults = false, handlers_inherit_rounding = true;
const char condition_version[] = "GLIBC_2.17";
const size_t hook_size = 20;
const unsigned char breakpoint[] = {0, 0, 0x20, 0xd4};
const size_t breakpoint_size = sizeof breakpoint;

long inline_call(long number, long first, long second, long third, long fourth)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third, x3 __asm__("x3") = fourth;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
}

RawCall *generate_call(void)
{
    static const uint32_t code[] = {
        0xd503245f, /* bti c */
        0xaa0003e8, /* mov x8, x0 */
        0xaa0103e0, /* mov x0, x1 */
        0xaa0203e1, /* mov x1, x2 */
        0xaa0303e2, /* mov x2, x3 */
        0xaa0403e3, /* mov x3, x4 */
        0xd4000001, /* svc #0 */
        0xd65f03c0, /* ret */
    };
    char *page = MUST(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    MUST(mprotect(page, PAGE, PROT_READ | PROT_EXEC));
    return (RawCall *)page;
}

/* It needs no stack. */
long start_raw_thread(void)
{
    register long x0 __asm__("x0") =
        CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    __asm__ volatile("mov x1, #0; mov x8, %[clone]; svc #0; cbnz x0, 2f\n"
                     "1: mov x0, #0; mov x2, #0; mov x3, #0; mov x8, %[wait]; svc #0; b 1b\n"
                     "2:"
                     : "+r"(x0)
                     : [clone] "i"(SYS_clone), [wait] "i"(SYS_ppoll)
                     : "x1", "x8", "memory");
    return x0;
}

void copy_through_raw_thread(void *stack_top, long value, volatile long *copy)
{
    register long x0 __asm__("x0") =
        CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    __asm__ volatile("fmov d9, %[value]; mov x1, %[stack]; mov x8, %[clone]; svc #0; cbnz x0, 1f\n"
                     "str d9, [%[copy]]; mov x8, %[exit]; svc #0\n"
                     "1:"
                     : "+&r"(x0)
                     : [stack] "r"(stack_top), [value] "r"(value), [copy] "r"(copy),
                       [clone] "i"(SYS_clone), [exit] "i"(SYS_exit)
                     : "x1", "x8", "v9", "memory");
    long result = x0;
    CHECK_LT(0, result);
}

void run_bad_instruction(long unused UNUSED)
{
    __asm__ volatile("udf #0");
}

uintptr_t context_sp(const void *context)
{
    return ((const ucontext_t *)context)->uc_mcontext.sp;
}

void context_set_result(void *context, long result)
{
    ((ucontext_t *)context)->uc_mcontext.regs[0] = result;
}

/* "mov x8, #172; svc #0", which here is data. */
const unsigned char lookalike[] = {0x88, 0x15, 0x80, 0xd2, 1, 0, 0, 0xd4};
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl data_among_code\n"
        "data_among_code: .cfi_startproc\n"
        ".word 0xd2801588, 0xd4000001\n"
        ".cfi_endproc\n"
        ".popsection");

unsigned char *find_load_of_number(unsigned char *wrapper)
{
    unsigned char *site = memmem(wrapper, 32, lookalike + 4, 4);
    CHECK(site);
    return site - 4;
}

void crash_at(uintptr_t address, CrashSite *expected)
{
    register uintptr_t marker __asm__("x19") = expected->marker = 0x5eed;
    __asm__ volatile("adr x9, 1f; mov x10, sp; stp x9, x10, [%[site]]\n"
                     "1: strb wzr, [%[bad]]"
                     :
                     : [site] "r"(expected), [bad] "r"(address), "r"(marker)
                     : "x9", "x10", "memory");
}

CrashSite read_crash_site(pid_t tracee)
{
    struct user_regs_struct registers = {0};
    MUST(ptrace(PTRACE_GETREGSET, tracee, (long)NT_PRSTATUS,
                &(struct iovec){&registers, sizeof registers}));
    return (CrashSite){registers.pc, registers.sp, registers.regs[19]};
}

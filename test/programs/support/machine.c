#include "common.h"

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

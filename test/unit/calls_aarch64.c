/* Telling a call from data, and which calls restart. */
#include "unit.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "arch/aarch64/state.h"
#include "arch/aarch64/stub.h"
#include "shim/entry/port/aarch64/elf_code.h"

#define SVC 0xd4000001
#define ODD_SVC 0xd4001001
#define NOP 0xd503201f
#define RET 0xd65f03c0
#define MOV_X8_NUMBER 0xd2801648
#define MOV_X8_X0 0xaa0003e8
#define LDR_W0_FROM_8_ON 0x18000040
#define LDR_X0_FROM_8_ON 0x58000040

#define ENDS_IN_CALL(is_doubtful, ...)                                                \
    ({                                                                                \
        Instruction code[] = {__VA_ARGS__}, *end = code + sizeof code / sizeof *code; \
        arch_is_call(end - 1, (Code){(uint8_t *)code, (uint8_t *)end}, is_doubtful);  \
    })

SUITE(calls);

Test(calls, doubtful_ones_need_a_number)
{
    cr_assert(ENDS_IN_CALL(false, SVC));
    cr_assert_not(ENDS_IN_CALL(true, NOP, SVC));
    cr_assert(ENDS_IN_CALL(true, MOV_X8_X0, NOP, SVC));
    cr_assert_not(ENDS_IN_CALL(false, MOV_X8_X0, ODD_SVC));
    cr_assert(ENDS_IN_CALL(false, MOV_X8_NUMBER, NOP, ODD_SVC));
}

Test(calls, literals_are_none)
{
    cr_assert_not(ENDS_IN_CALL(false, LDR_W0_FROM_8_ON, RET, SVC));
    cr_assert_not(ENDS_IN_CALL(false, LDR_X0_FROM_8_ON, RET, 0, SVC));
    cr_assert(ENDS_IN_CALL(false, LDR_W0_FROM_8_ON, RET, 0, SVC));
}

__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl marked_code, marked_data\n"
        "marked_code: svc #0\n"
        "marked_data: .word 0xd4000001\n"
        "ret\n"
        ".popsection");
extern const char marked_code[], marked_data[], __ehdr_start[];
static const Instruction constant = SVC;

/* A private copy of this program's file, with a guard after it. */
static Code map_self(void)
{
    int fd = open("/proc/self/exe", O_RDONLY);
    size_t size = lseek(fd, 0, SEEK_END), page = getpagesize(), room = (size + page - 1) & -page;
    uint8_t *start = mmap(NULL, room + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_eq(mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, fd, 0), start);
    return (Code){start, start + size};
}

static Verdict judge(Code file, const void *address)
{
    return elf_code_judge(file, (uintptr_t)address - (uintptr_t)__ehdr_start);
}

Test(calls, sections_and_mapping_symbols_tell_data)
{
    Code file = map_self();
    cr_assert_eq(judge(file, marked_code), VERDICT_CODE);
    cr_assert_eq(judge(file, marked_data), VERDICT_DATA);
    cr_assert_eq(judge(file, &constant), VERDICT_DATA);
    ((Elf64_Ehdr *)file.start)->e_shnum = 0;
    cr_assert_eq(judge(file, marked_code), VERDICT_UNKNOWN);
}

/* Each word of the section headers in turn is spoiled. The last of them end the file. */
Test(calls, damaged_files_are_safe_to_read)
{
    Code file = map_self();
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file.start;
    for (uint32_t *at = (uint32_t *)(file.start + header->e_shoff); at < (uint32_t *)file.end;
         at++) {
        uint32_t sound = *at;
        *at = 0xfffffff8;
        REQUIRE(judge(file, marked_data) != VERDICT_UNKNOWN);
        *at = sound;
    }
    file.end--;
    cr_assert_eq(judge(file, marked_code), VERDICT_UNKNOWN);
}

Test(calls, restart_unless_they_have_a_time_out)
{
    int ends[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    struct timeval second = {.tv_sec = 1};
    cr_assert_eq(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &second, sizeof second), 0);
    cr_assert_not(call_restarts(SYS_recvmmsg, (long[6]){ends[0]}, true));
    cr_assert(call_restarts(SYS_recvmmsg, (long[6]){ends[1]}, true));
    cr_assert(call_restarts(SYS_sendmmsg, (long[6]){ends[0]}, true));
    cr_assert(call_restarts(SYS_futex, (long[6]){0, FUTEX_WAIT}, true));
    cr_assert_not(call_restarts(SYS_futex, (long[6]){0, FUTEX_WAIT, 0, (long)&second}, true));
    cr_assert_not(call_restarts(SYS_semtimedop, (long[6]){0}, true));
}

#include "sequence.h"

#include <stddef.h>

extern const ptrdiff_t rseq_offset __asm__("__rseq_offset") __attribute__((weak));
extern const unsigned rseq_size __asm__("__rseq_size") __attribute__((weak));

volatile struct rseq *sequence_area(void)
{
    return &rseq_size && rseq_size ? (void *)((char *)__builtin_thread_pointer() + rseq_offset)
                                   : NULL;
}

#define DESCRIPTOR                        \
    ".pushsection .data.rel.ro, \"aw\"\n" \
    ".balign 32\n"                        \
    "0: .quad 0, 1f, 2f - 1f, 3f\n"       \
    ".popsection\n"

/* `body` is the critical section. It may leave by label 3, as an abort does. */
#ifdef __x86_64__
#define SECTION(body)                                           \
    DESCRIPTOR "lea 0b(%%rip), %%rax\n mov %%rax, %[section]\n" \
               "1:" body "2: jmp 4f\n .long 0x53053053\n 3: jmp %l[aborted]\n 4:"
#define SPIN "movl $1, %[word]\n 5: jmp 5b\n"
#define ADD_ONE                                                          \
    "cmp %[cpu], %[current]\n jne 3f\n mov %[word], %%rax\n inc %%rax\n" \
    ".rept 50\n nop\n .endr\n mov %%rax, %[word]\n"
#define PLACE "m"
#define SCRATCH "rax"
#else
#define SECTION(body)                                                          \
    DESCRIPTOR "adrp x15, 0b\n add x15, x15, :lo12:0b\n str x15, %[section]\n" \
               "1:" body "2: b 4f\n .inst 0xd428bc00\n 3: b %l[aborted]\n 4:"
#define SPIN "mov w15, 1\n str w15, %[word]\n 5: b 5b\n"
#define ADD_ONE                                                             \
    "ldr w15, %[current]\n cmp w15, %w[cpu]\n b.ne 3f\n ldr x15, %[word]\n" \
    "add x15, x15, 1\n .rept 50\n nop\n .endr\n str x15, %[word]\n"
#define PLACE "Q"
#define SCRATCH "x15"
#endif

void sequence_await_abort(atomic_int *entered)
{
    volatile struct rseq *area = sequence_area();
    __asm__ goto(SECTION(SPIN)
                 :
                 : [section] PLACE(area->rseq_cs), [word] PLACE(*entered)
                 : SCRATCH, "cc", "memory"
                 : aborted);
aborted:;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes it */
bool sequence_add_one(long *counter, unsigned cpu)
{
    volatile struct rseq *area = sequence_area();
    __asm__ goto(SECTION(ADD_ONE)
                 :
                 : [section] PLACE(area->rseq_cs), [current] PLACE(area->cpu_id), [cpu] "r"(cpu),
                   [word] PLACE(*counter)
                 : SCRATCH, "cc", "memory"
                 : aborted);
    return true;
aborted:
    return false;
}

#include "assembler.h"

enum { STEPS_MAX = 64 };

typedef enum { PLAIN, WITH_DATA, WITH_TARGET } Operand;

/* The operand's 32-bit displacement starts at `field`, and counts from `base`. */
typedef struct {
    const char *bytes;
    int size;
    Operand operand;
    int field, base;
} Form;

#define FORM(bytes, ...)                      \
    {                                         \
        bytes, sizeof(bytes) - 1, __VA_ARGS__ \
    }
#define SIMPLE(bytes) FORM(bytes, PLAIN, 0, 0)
#define FIELD "\0\0\0\0"

static const Form forms[] = {
    SIMPLE("\x0f\x05"),                                 /* syscall */
    SIMPLE("\x0f\x05"),                                 /* again, since it matters most */
    SIMPLE("\x90"),                                     /* nop */
    SIMPLE("\x31\xf6"),                                 /* xor %esi, %esi */
    SIMPLE("\x01\xc2"),                                 /* add %eax, %edx */
    SIMPLE("\x48\x89\xd7"),                             /* mov %rdx, %rdi */
    SIMPLE("\x49\x29\xf8"),                             /* sub %rdi, %r8 */
    SIMPLE("\x83\xc6\x07"),                             /* add $7, %esi */
    SIMPLE("\x48\x8d\x14\x56"),                         /* lea (%rsi,%rdx,2), %rdx */
    SIMPLE("\xb8\x0f\x05\0\0"),                         /* mov $0x50f, %eax */
    SIMPLE("\xb9\x09\0\0\0"),                           /* mov $9, %ecx */
    SIMPLE("\x48\xc7\xc0\x0f\0\0\0"),                   /* mov $15, %rax */
    SIMPLE("\x49\xb9\x01\x02\x03\x04\x05\x06\x07\x08"), /* movabs $..., %r9 */
    SIMPLE("\x48\x89\x54\x24\xf8"),                     /* mov %rdx, -8(%rsp) */
    SIMPLE("\x48\x03\x7c\x24\xf8"),                     /* add -8(%rsp), %rdi */
    SIMPLE("\x0f\xaf\xd6"),                             /* imul %esi, %edx */
    SIMPLE("\x83\xd2\x01"),                             /* adc $1, %edx */
    SIMPLE("\x31\xc0\x0f\x05\xeb\xfa"),                 /* loops like that at a thread's exit */
    SIMPLE("\x83\xc2\x01\x0f\x05\xeb\xf9"), SIMPLE("\x89\xd0\x31\xff\x0f\x05\xeb\xf8"),
    FORM("\x48\x8d\x35" FIELD, WITH_DATA, 3, 7),     /* lea data(%rip), %rsi */
    FORM("\x03\x15" FIELD, WITH_DATA, 2, 6),         /* add data(%rip), %edx */
    FORM("\x48\x89\x3d" FIELD, WITH_DATA, 3, 7),     /* mov %rdi, data(%rip) */
    FORM("\x44\x0f\xb6\x05" FIELD, WITH_DATA, 4, 8), /* movzbl data(%rip), %r8d */
    FORM("\x83\x05" FIELD "\x03", WITH_DATA, 2, 7),  /* addl $3, data(%rip) */
    /* Each jump first does `dec %r10`, and is taken only while that is positive. */
    FORM("\x49\xff\xca\x0f\x8f" FIELD, WITH_TARGET, 5, 9),                         /* jg */
    FORM("\x49\xff\xca\x7e\x05\xe9" FIELD, WITH_TARGET, 6, 10),                    /* jmp */
    FORM("\x49\xff\xca\x7e\x09\x48\x8d\x0d" FIELD "\xff\xe1", WITH_TARGET, 8, 12), /* jmp *%rcx */
};

enum { INDIRECT_JUMP = sizeof forms / sizeof *forms - 1 };

typedef struct {
    const Form *form;
    uint8_t *at, argument;
} Step;

static void set_operand(const Step *step, const uint8_t *address)
{
    int32_t displacement = (int32_t)(address - (step->at + step->form->base));
    memcpy(step->at + step->form->field, &displacement, sizeof displacement);
}

static uint8_t *lay_out(Step *first, Step *end, uint8_t *at)
{
    for (Step *step = first; step < end; at += step++->form->size)
        memcpy(step->at = at, step->form->bytes, step->form->size);
    *at = 0xf4; /* hlt */
    return at + 1;
}

void assemble(Input input, uint8_t *code, const uint8_t *data, Code functions[2])
{
    Step steps[STEPS_MAX];
    size_t hot = input_byte(&input), count = 0;
    for (; count < STEPS_MAX && input.at < input.end; count++) {
        steps[count].form = &forms[input_byte(&input) % (INDIRECT_JUMP + 1)];
        steps[count].argument = steps[count].form->operand ? input_byte(&input) : 0;
    }
    hot = hot < count ? hot : count;
    functions[0] = (Code){code, lay_out(steps, steps + hot, code)};
    functions[1] = (Code){functions[0].end, lay_out(steps + hot, steps + count, functions[0].end)};
    for (size_t i = 0; i < count; i++) {
        size_t target = steps[i].argument % count;
        /* An indirect jump stays in its own part. */
        if (steps[i].form == &forms[INDIRECT_JUMP] && (i < hot) != (target < hot))
            target = i;
        if (steps[i].form->operand == WITH_DATA)
            set_operand(&steps[i], data + steps[i].argument % (DATA_SIZE - sizeof(long)));
        else if (steps[i].form->operand == WITH_TARGET)
            set_operand(&steps[i], steps[target].at);
    }
}

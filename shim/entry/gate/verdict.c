#include "shim/entry/gate/verdict.h"

#include <linux/audit.h>

#include "shim/base/bpf.h"
#include "shim/base/user_memory.h"
#include "shim/core/thread/binding.h"

#ifdef __x86_64__
#define OWN_ARCH AUDIT_ARCH_X86_64
#else
#define OWN_ARCH AUDIT_ARCH_AARCH64
#endif

enum { FILTERS_MAX = 256, NUMBERS = 512, WORD_BITS = 64 };

/* Never freed, so Threads that install the same ones share them. */
typedef struct Filter {
    uint16_t earlier, length;
    /* The calls that it and the earlier ones let through whatever their arguments. */
    _Atomic uint64_t is_passed[NUMBERS / WORD_BITS];
    struct sock_filter code[];
} Filter;

PER_RUN _Atomic bool verdicts_are_in_use;

static PER_RUN struct {
    Lock lock;
    Filter *all[FILTERS_MAX]; /* The first stands for none. */
} filters;

static bool are_equal(const Filter *one, const Filter *other)
{
    if (one->earlier != other->earlier || one->length != other->length)
        return false;
    for (unsigned i = 0; i < one->length; i++) {
        const struct sock_filter *left = &one->code[i], *right = &other->code[i];
        if (left->code != right->code || left->jt != right->jt || left->jf != right->jf ||
            left->k != right->k)
            return false;
    }
    return true;
}

/* The kernel judges the address of weft's call and not of the program's, so the two may differ. */
static bool reads_address(const Filter *filter)
{
    for (unsigned i = 0; i < filter->length; i++)
        if (filter->code[i].code == (BPF_LD | BPF_W | BPF_ABS) &&
            filter->code[i].k - offsetof(struct seccomp_data, instruction_pointer) <
                sizeof(uint64_t))
            return true;
    return false;
}

/* Returns the number of this filter or of its equal, or 0 if there is no room. */
static uint16_t intern(Filter *filter)
{
    uint16_t number = 1;
    lock_take(&filters.lock);
    while (number < FILTERS_MAX && filters.all[number] && !are_equal(filters.all[number], filter))
        number++;
    if (number < FILTERS_MAX && !filters.all[number])
        filters.all[number] = filter;
    lock_drop(&filters.lock);
    return number % FILTERS_MAX;
}

uint16_t verdict_copy_filter(long address)
{
    uint16_t earlier = binding_of(thread_current())->filters, number = 0;
    struct sock_fprog program;
    if (COPY_IN(program, address) || program.len > BPF_MAXINSNS)
        return earlier;
    size_t code_size = program.len * sizeof *program.filter, size = sizeof(Filter) + code_size;
    Filter *filter = pages_map(size);
    if (!filter)
        return earlier;
    filter->earlier = earlier;
    filter->length = program.len;
    if (!arch_copy(filter->code, program.filter, code_size) && !reads_address(filter))
        number = intern(filter);
    if (!number || filters.all[number] != filter)
        pages_unmap(filter, size);
    return number ? number : earlier;
}

void verdict_adopt(Thread *thread, uint16_t number)
{
    binding_of(thread)->filters = number;
    verdicts_are_in_use = true;
}

bool verdict_is_behind(Thread *thread)
{
    uint16_t theirs = binding_of(thread)->filters, own = binding_of(thread_current())->filters;
    while (own && own != theirs)
        own = filters.all[own]->earlier;
    return own == theirs && !(thread_bound(thread) & BOUND_STRICT);
}

static bool is_allowed_in_strict_mode(long number)
{
    return number == SYS_read || number == SYS_write || number == SYS_exit ||
           number == SYS_rt_sigreturn;
}

/* After any other verdict the call may yet go ahead, and weft must be the one to answer it. */
static bool is_refusal(uint32_t verdict)
{
    uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
    return action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG &&
           action != SECCOMP_RET_TRACE && action != SECCOMP_RET_USER_NOTIF;
}

bool verdict_look_up(const Call *call)
{
    size_t number = call->number;
    Filter *last = filters.all[binding_of(call->thread)->filters];
    if (number >= NUMBERS)
        return false;
    if (!last)
        return thread_bound(call->thread) & BOUND_STRICT &&
               !is_allowed_in_strict_mode(call->number);
    _Atomic uint64_t *passed = &last->is_passed[number / WORD_BITS];
    uint64_t bit = 1UL << number % WORD_BITS;
    if (PEEK(*passed) & bit)
        return false;
    struct seccomp_data data = {.nr = (int)number, .arch = OWN_ARCH};
    uint32_t furthest = 0;
    for (size_t i = 0; i < COUNT_OF(data.args); i++)
        data.args[i] = call->arg[i];
    for (const Filter *each = last; each; each = filters.all[each->earlier])
        if (is_refusal(bpf_run(each->code, &data, &furthest)))
            return true;
    if (furthest < offsetof(struct seccomp_data, args))
        *passed |= bit;
    return false;
}

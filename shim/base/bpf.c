#include "shim/base/bpf.h"

#include <string.h>

enum { SHIFT_MASK = 31 };

static uint32_t compute(unsigned operation, uint32_t left, uint32_t right)
{
    switch (operation) {
    case BPF_ADD:
        return left + right;
    case BPF_SUB:
        return left - right;
    case BPF_MUL:
        return left * right;
    case BPF_DIV:
        return left / right;
    case BPF_AND:
        return left & right;
    case BPF_OR:
        return left | right;
    case BPF_XOR:
        return left ^ right;
    case BPF_LSH:
        return left << (right & SHIFT_MASK);
    case BPF_RSH:
        return left >> (right & SHIFT_MASK);
    default:
        return -left;
    }
}

/* How many steps a jump skips. */
static uint32_t distance(const struct sock_filter *step, uint32_t left, uint32_t right)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return left == right ? step->jt : step->jf;
    case BPF_JGT:
        return left > right ? step->jt : step->jf;
    case BPF_JGE:
        return left >= right ? step->jt : step->jf;
    case BPF_JSET:
        return left & right ? step->jt : step->jf;
    default:
        return step->k;
    }
}

static uint32_t load(const struct sock_filter *step, const uint32_t *memory,
                     const struct seccomp_data *data, uint32_t *furthest)
{
    uint32_t word;
    switch (BPF_MODE(step->code)) {
    case BPF_ABS:
        *furthest = step->k > *furthest ? step->k : *furthest;
        memcpy(&word, (const char *)data + step->k, sizeof word);
        return word;
    case BPF_MEM:
        return memory[step->k];
    case BPF_LEN:
        return sizeof *data;
    default:
        return step->k;
    }
}

uint32_t bpf_run(const struct sock_filter *code, const struct seccomp_data *data,
                 uint32_t *furthest)
{
    uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = {0};
    for (const struct sock_filter *step = code;; step++) {
        uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;
        switch (BPF_CLASS(step->code)) {
        case BPF_LD:
            a = load(step, memory, data, furthest);
            break;
        case BPF_LDX:
            x = load(step, memory, data, furthest);
            break;
        case BPF_ST:
            memory[step->k] = a;
            break;
        case BPF_STX:
            memory[step->k] = x;
            break;
        case BPF_ALU:
            if (BPF_OP(step->code) == BPF_DIV && !operand)
                return 0;
            a = compute(BPF_OP(step->code), a, operand);
            break;
        case BPF_JMP:
            step += distance(step, a, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(step->code) == BPF_A ? a : step->k;
        default:
            a = x = BPF_MISCOP(step->code) == BPF_TAX ? a : x;
        }
    }
}

/* It knows one optional prefix, an optional REX, and opcodes of one or two bytes. */
#include "arch/x86_64/skim.h"

#include <stdbool.h>
#include <string.h>

/* An opcode's form. The low bits are the size of its immediate. */
enum {
    IMMEDIATE = 7,
    PLAIN = 8,
    MODRM = 16 | PLAIN,
    FIRST_OF_GROUP = 32 | MODRM, /* Only with 0 in ModRM's `reg`. */
};

enum { ESCAPE = 0x0f, FS = 0x64, OPERAND_SIZE = 0x66, REX = 0x40, REX_W = 8 };

#define RARELY(condition) __builtin_expect_with_probability(!!(condition), 1, 0)
#define ARITHMETIC(first) [(first)...(first) + 3] = MODRM, PLAIN | 1, PLAIN | 4

static const uint8_t forms[2][256] = {
    {
        ARITHMETIC(0x00),        /* add */
        ARITHMETIC(0x08),        /* or */
        ARITHMETIC(0x20),        /* and */
        ARITHMETIC(0x28),        /* sub */
        ARITHMETIC(0x30),        /* xor */
        ARITHMETIC(0x38),        /* cmp */
        [0x50 ... 0x5f] = PLAIN, /* push, pop */
        [0x63] = MODRM,          /* movsxd */
        [0x69] = MODRM | 4,      /* imul */
        [0x80] = MODRM | 1,      /* arithmetic */
        [0x81] = MODRM | 4,
        [0x83] = MODRM | 1,
        [0x84 ... 0x8b] = MODRM,     /* test, xchg, mov */
        [0x8d] = MODRM,              /* lea */
        [0x90] = PLAIN,              /* nop */
        [0xb8 ... 0xbf] = PLAIN | 4, /* mov */
        [0xc1] = MODRM | 1,          /* shifts */
        [0xc3] = PLAIN,              /* ret */
        [0xc6] = FIRST_OF_GROUP | 1, /* mov */
        [0xc7] = FIRST_OF_GROUP | 4,
        [0xe8] = PLAIN | 4,          /* call */
        [0xf6] = FIRST_OF_GROUP | 1, /* test */
    },
    {
        [0x10 ... 0x11] = MODRM, /* movups */
        [0x1f] = MODRM,          /* nop */
        [0x28 ... 0x29] = MODRM, /* movaps */
        [0x40 ... 0x4f] = MODRM, /* cmov */
        [0x90 ... 0x9f] = MODRM, /* set */
        [0xb6 ... 0xb7] = MODRM, /* movzx */
        [0xbe ... 0xbf] = MODRM, /* movsx */
    },
};

/* Of ModRM and any SIB, which are the low bytes, and any displacement. */
static unsigned operand_length(unsigned bytes)
{
    enum { USES_SIB = 4, NO_BASE = 5 };
    /* By `mod` and `rm`. */
    static const uint8_t lengths[4][8] = {{1, 1, 1, 1, 2, 5, 1, 1},
                                          {2, 2, 2, 2, 3, 2, 2, 2},
                                          {5, 5, 5, 5, 6, 5, 5, 5},
                                          {1, 1, 1, 1, 1, 1, 1, 1}};
    if (RARELY((bytes & 0x7c7) == (NO_BASE << 8 | USES_SIB)))
        return 6;
    return lengths[bytes >> 6 & 3][bytes & 7];
}

/* Each instruction waits for the length of the last, so this reads memory once, and branches only
 * on what is rare. */
unsigned skim_length(const uint8_t *at, const uint8_t *end)
{
    uint64_t bytes;
    if (end - at < (long)sizeof bytes)
        return 0;
    memcpy(&bytes, at, sizeof bytes);
    unsigned length = 1, is_narrow = (uint8_t)bytes == OPERAND_SIZE;
    const uint8_t *table = forms[0];
    if (RARELY(is_narrow || (uint8_t)bytes == FS))
        bytes >>= 8, length++;
    unsigned has_rex = (bytes & 0xf0) == REX, is_wide = (bytes & 0xf8) == (REX | REX_W);
    bytes >>= 8 * has_rex;
    if (RARELY((uint8_t)bytes == ESCAPE))
        bytes >>= 8, length++, table = forms[1];
    unsigned form = table[(uint8_t)bytes], immediate = form & IMMEDIATE;
    unsigned has_modrm = (form & MODRM) == MODRM;
    bool may_be_resized = (immediate == 4) & (is_narrow | (is_wide > has_modrm));
    bool is_other_member = ((form & FIRST_OF_GROUP) == FIRST_OF_GROUP) & ((bytes & 0x3800) != 0);
    length += has_rex + immediate + (operand_length(bytes >> 8) & -has_modrm);
    if (RARELY(!form || (may_be_resized | is_other_member) || length > end - at))
        return 0;
    return length;
}

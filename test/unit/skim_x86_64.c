/* The lengths that are skimmed, against the decoder's. */
#include "unit.h"

#include "arch/x86_64/decode.h"
#include "arch/x86_64/skim.h"

enum { LOAD_ADDRESS = 0x8d, DIRECT = 0xc0 };

static void set_up(void)
{
    cr_assert_eq(arch_decoder_open(), 0);
}

SUITE(skim, .init = set_up, .fini = arch_decoder_close);

static bool is_plain(InstructionKind kind)
{
    return kind == INSTRUCTION_OTHER || kind == INSTRUCTION_MOVABLE || kind == INSTRUCTION_PROLOGUE;
}

/* `rest` is the opcode, the ModRM and the SIB. A lea from a register is the one undefined form that
 * has a length. */
static bool agrees(uint8_t *code, const uint8_t *rest, long *known)
{
    Instruction decoded;
    unsigned length = skim_length(code, code + 15);
    *known += length != 0;
    if (!length || (rest[0] == LOAD_ADDRESS && rest[1] >= DIRECT))
        return true;
    return decode_instruction(code, code + 15, &decoded) && decoded.length == length &&
           is_plain(decoded.kind) && !skim_length(code, code + length - 1);
}

Test(skim, agrees_with_the_decoder)
{
    static const char *const heads[] = {"",     "\x41",     "\x48",     "\x66",    "\x66\x48",
                                        "\x64", "\x64\x4c", "\x48\x66", "\x66\x64"};
    long known = 0;
    for (size_t form = 0; form < 2 * sizeof heads / sizeof *heads; form++) {
        uint8_t code[15] = {0};
        uint8_t *rest = (uint8_t *)stpcpy((char *)code, heads[form / 2]);
        if (form % 2)
            *rest++ = 0x0f;
        for (unsigned bytes = 0; bytes < 1 << 17; bytes++) {
            rest[0] = bytes >> 9;
            rest[1] = bytes >> 1;
            rest[2] = 0x24 + bytes % 2; /* With a base, and perhaps without. */
            if (!agrees(code, rest, &known))
                cr_assert_fail("form %zu, opcode %#x, ModRM %#x", form, rest[0], rest[1]);
        }
    }
    cr_assert_gt(known, 0);
}

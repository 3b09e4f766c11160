/* Instruction decoding with Zydis. A private copy of it runs, only while patching, so its symbols
 * never meet the program's and a program without threads does not pay for it. */
#include "arch/x86_64/decode.h"

#include <Zydis/Zydis.h>

#include "arch/x86_64/image.h"
#include "arch/x86_64/skim.h"

extern uint8_t zydis_begin[] __attribute__((visibility("hidden")));
extern uint8_t zydis_end[] __attribute__((visibility("hidden")));

static const Code library = {zydis_begin, zydis_end};
static ZydisDecoder decoder;
static __typeof__(ZydisDecoderDecodeInstruction) *decode;

long arch_decoder_open(void)
{
    long error = image_open(library);
    if (error)
        return error;
    __typeof__(ZydisDecoderInit) *init = image_symbol(library, "ZydisDecoderInit");
    __typeof__(ZydisDecoderEnableMode) *enable = image_symbol(library, "ZydisDecoderEnableMode");
    decode = image_symbol(library, "ZydisDecoderDecodeInstruction");
    init(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    enable(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    return 0;
}

void arch_decoder_close(void)
{
    image_close(library);
}

static bool is_wide_vector(const ZydisDecodedInstruction *decoded)
{
    return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ||
           (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX && decoded->raw.vex.L);
}

/* Memory operands are safe on the stack and at fixed places; any other pointer may be bad. */
static InstructionKind classify_operands(const ZydisDecodedInstruction *decoded,
                                         Instruction *instruction)
{
    enum { DIRECT = 3, USES_SIB = 4, RIP_RELATIVE = 5, STACK = 4, NO_INDEX = 4 };
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    if (decoded->address_width != 64)
        return INSTRUCTION_OTHER;
    if (!raw->modrm.offset)
        return raw->disp.size ? INSTRUCTION_OTHER : INSTRUCTION_MOVABLE;
    if (raw->modrm.mod == 0 && raw->modrm.rm == RIP_RELATIVE) {
        instruction->displacement_at = raw->disp.offset;
        return raw->imm[0].size ? INSTRUCTION_OTHER : INSTRUCTION_MOVABLE;
    }
    bool on_stack = raw->modrm.rm == USES_SIB && raw->sib.base == STACK &&
                    raw->sib.index == NO_INDEX && !raw->rex.B && !raw->rex.X;
    return raw->modrm.mod == DIRECT || on_stack || decoded->mnemonic == ZYDIS_MNEMONIC_LEA ||
                   decoded->mnemonic == ZYDIS_MNEMONIC_NOP
               ? INSTRUCTION_MOVABLE
               : INSTRUCTION_PROLOGUE;
}

static InstructionKind classify(const ZydisDecodedInstruction *decoded, Instruction *instruction)
{
    bool relative = decoded->raw.imm[0].is_relative;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
        return decoded->length == ARCH_SYSCALL_SIZE ? INSTRUCTION_SYSCALL : INSTRUCTION_OTHER;
    case ZYDIS_MNEMONIC_INT3:
        return INSTRUCTION_SUSPECT;
    case ZYDIS_MNEMONIC_CALL:
        return INSTRUCTION_OTHER;
    case ZYDIS_MNEMONIC_ENDBR64:
        return INSTRUCTION_PROLOGUE;
    case ZYDIS_MNEMONIC_NOP: /* A long one may be dead padding, which late.c takes for an island. */
        return decoded->length > ARCH_JUMP_SIZE ? INSTRUCTION_PROLOGUE
                                                : classify_operands(decoded, instruction);
    case ZYDIS_MNEMONIC_PUSH:
        return classify_operands(decoded, instruction) == INSTRUCTION_OTHER ? INSTRUCTION_OTHER
                                                                            : INSTRUCTION_PROLOGUE;
    case ZYDIS_MNEMONIC_JMP:
        return relative ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_CMOVB ... ZYDIS_MNEMONIC_CMOVZ:
        return classify_operands(decoded, instruction);
    default:
        if (is_wide_vector(decoded))
            return INSTRUCTION_SUSPECT;
        return relative ? INSTRUCTION_BRANCH : INSTRUCTION_OTHER;
    }
}

/* What an instruction is depends only on its bytes before any displacement or immediate. Few such
 * heads make up most code, so remembering them saves most calls of Zydis. */
enum { HEAD_MAX = 4, SHAPE_BITS = 10 };

typedef struct Shape {
    uint32_t head;
    uint8_t head_size, length, displacement_at;
    uint8_t kind : 4, offset_size : 4;
} Shape;

static Shape shapes[1 << SHAPE_BITS];

static Shape *slot_for(uint32_t head, unsigned size)
{
    return &shapes[(head * 0x85ebca6b + size) * 0x9e3779b1 >> (32 - SHAPE_BITS)];
}

static const Shape *recall(const uint8_t *at, const uint8_t *end)
{
    uint32_t head = 0;
    for (unsigned size = 1; size <= HEAD_MAX && size <= end - at; size++) {
        head = head << 8 | at[size - 1];
        const Shape *shape = slot_for(head, size);
        if (shape->head == head && shape->head_size == size)
            return shape->length <= end - at ? shape : NULL;
    }
    return NULL;
}

static bool learn(const uint8_t *at, const uint8_t *end, Shape *shape)
{
    ZydisDecodedInstruction decoded;
    Instruction instruction = {0};
    if (!ZYAN_SUCCESS(decode(&decoder, NULL, at, end - at, &decoded)))
        return false;
    InstructionKind kind = classify(&decoded, &instruction);
    bool has_target = kind == INSTRUCTION_JUMP || kind == INSTRUCTION_BRANCH;
    *shape = (Shape){.head_size = decoded.raw.disp.size     ? decoded.raw.disp.offset
                                  : decoded.raw.imm[0].size ? decoded.raw.imm[0].offset
                                                            : decoded.length,
                     .length = decoded.length,
                     .displacement_at = instruction.displacement_at,
                     .kind = kind,
                     .offset_size = has_target ? decoded.raw.imm[0].size / 8 : 0};
    if (shape->head_size <= HEAD_MAX && decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY) {
        for (unsigned i = 0; i < shape->head_size; i++)
            shape->head = shape->head << 8 | at[i];
        *slot_for(shape->head, shape->head_size) = *shape;
    }
    return true;
}

bool decode_instruction(uint8_t *at, const uint8_t *end, Instruction *instruction)
{
    Shape learnt;
    const Shape *shape = recall(at, end);
    if (!shape) {
        if (!learn(at, end, &learnt))
            return false;
        shape = &learnt;
    }
    *instruction = (Instruction){shape->kind, shape->length, shape->displacement_at, NULL};
    if (shape->offset_size) {
        uint8_t *next = at + shape->length;
        intptr_t offset = next[-1] & 0x80 ? -1 : 0;
        for (int i = 1; i <= shape->offset_size; i++)
            offset = offset * 256 + next[-i];
        instruction->target = next + offset;
    }
    return true;
}

bool decode_roughly(uint8_t *at, const uint8_t *end, Instruction *instruction)
{
    *instruction = (Instruction){.kind = INSTRUCTION_OTHER, .length = skim_length(at, end)};
    return instruction->length || decode_instruction(at, end, instruction);
}

/* The input is any bytes as code, cut into functions. The planner must stay inside them, patches
 * must not overlap, and by Zydis's full decoding a stub must hold the instructions it replaces. */
#include "fuzz.h"

#include <Zydis/Zydis.h>
#include <dlfcn.h>

#include "arch/x86_64/patch.h"

enum { FUNCTIONS = 4, SITES_MAX = 64 };

static bool find(const void *table, const uint8_t *address, Code *function)
{
    const Code *functions = table;
    for (int i = 0; i < FUNCTIONS; i++) {
        *function = functions[i];
        if (address >= function->start && address < function->end)
            return true;
    }
    return false;
}

/* The text gives the absolute address of a RIP-relative operand. */
static ZydisDisassembledInstruction disassemble(const uint8_t *at, size_t size)
{
    ZydisDisassembledInstruction instruction;
    REQUIRE(ZYAN_SUCCESS(
        ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, (uintptr_t)at, at, size, &instruction)));
    return instruction;
}

static void check_stub(const Site *site)
{
    uint8_t *stub = malloc(ARCH_STUB_MAX);
    size_t moved = site->call - site->start;
    for (size_t done = arch_patch_write_stub(site, stub, stub) ? 0 : moved; done < moved;) {
        ZydisDisassembledInstruction old = disassemble(site->start + done, moved - done);
        ZydisDisassembledInstruction new = disassemble(stub + done, moved - done);
        REQUIRE(strcmp(old.text, new.text) == 0);
        done += old.info.length;
    }
    free(stub);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool is_open;
    REQUIRE(is_open || (is_open = !arch_decoder_open()));
    if (size < FUNCTIONS + ARCH_SYSCALL_SIZE)
        return 0;
    size -= FUNCTIONS;
    uint8_t *code = malloc(size), *at = code, *end = code + size;
    REQUIRE(code);
    memcpy(code, data + FUNCTIONS, size);
    Code functions[FUNCTIONS];
    for (int i = 0; i < FUNCTIONS; i++) {
        functions[i].start = at;
        functions[i].end = at += data[i] < end - at ? data[i] : end - at;
    }
    Site sites[SITES_MAX];
    size_t count =
        arch_patch_plan((Code){code, end}, find, functions, sites, SITES_MAX, &(Leftovers){0});
    at = code;
    for (Site *site = sites; site < sites + count; site++) {
        REQUIRE(site->start >= at);
        at = site->call + ARCH_SYSCALL_SIZE;
        REQUIRE(site->start + ARCH_JUMP_SIZE <= at && at <= end);
        REQUIRE(site->call[0] == 0x0f && site->call[1] == 0x05);
        check_stub(site);
    }
    free(code);
    return 0;
}

/* The input is an address, where the header lies, and a segment. Nothing outside the segment may be
 * read, and a function that is found must hold the address. */
#include "fuzz.h"

#include "shim/base/eh_frame.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct {
        int32_t address, header;
    } offsets;
    if (size <= sizeof offsets)
        return 0;
    memcpy(&offsets, data, sizeof offsets);
    size -= sizeof offsets;
    uint8_t *segment = malloc(size);
    REQUIRE(segment);
    memcpy(segment, data + sizeof offsets, size);
    UnwindTable table = {segment + (uint32_t)offsets.header % size, {segment, segment + size}};
    const uint8_t *address = (uint8_t *)((uintptr_t)table.header + offsets.address);
    Code function;
    if (eh_frame_find(&table, address, &function))
        REQUIRE(function.start <= address && address < function.end);
    free(segment);
    return 0;
}

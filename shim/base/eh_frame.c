#include "shim/base/eh_frame.h"

#include <string.h>

enum { UDATA4 = 0x03, PCREL_SDATA4 = 0x1b, DATAREL_SDATA4 = 0x3b };

typedef struct Header {
    uint8_t version, frame_encoding, count_encoding, entry_encoding;
    int32_t frames;
    uint32_t count;
} Header;

/* Both are offsets from the Header. Entries are sorted by `start`. */
typedef struct Entry {
    int32_t start, description;
} Entry;

typedef struct Description {
    uint32_t length, common;
    int32_t start; /* From this field. */
    uint32_t size;
} Description;

static bool fetch(const UnwindTable *table, int64_t offset, void *into, size_t size)
{
    uintptr_t at = (uintptr_t)table->header + offset;
    if (at < (uintptr_t)table->segment.start || at + size > (uintptr_t)table->segment.end)
        return false;
    memcpy(into, (const void *)at, size);
    return true;
}

bool eh_frame_find(const void *opaque, const uint8_t *address, Code *function)
{
    const UnwindTable *table = opaque;
    int64_t wanted = (intptr_t)address - (intptr_t)table->header;
    Header header;
    Entry entry, found = {0};
    Description description;
    if (!fetch(table, 0, &header, sizeof header) || header.version != 1 ||
        header.frame_encoding != PCREL_SDATA4 || header.count_encoding != UDATA4 ||
        header.entry_encoding != DATAREL_SDATA4)
        return false;
    for (int64_t low = 0, high = header.count; low < high;) {
        int64_t middle = (low + high) / 2;
        if (!fetch(table, (int64_t)(sizeof header + middle * sizeof entry), &entry, sizeof entry))
            return false;
        if (entry.start <= wanted) {
            found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    /* The two starts agree only if the Description is encoded as assumed. */
    if (!found.description || !fetch(table, found.description, &description, sizeof description) ||
        found.description + (int64_t)offsetof(Description, start) + description.start !=
            found.start ||
        wanted - found.start >= description.size)
        return false;
    function->start = (uint8_t *)((uintptr_t)table->header + found.start);
    function->end = function->start + description.size;
    return true;
}

#include "shim/base/object_code.h"

#include "arch/linking.h"
#include "shim/base/code.h"
#include "shim/base/symbols.h"

typedef struct Search {
    const uint8_t *function;
    ObjectCode found;
} Search;

static Code bounds_of(const struct dl_phdr_info *object, const ElfW(Phdr) * header)
{
    uint8_t *start = (uint8_t *)(object->dlpi_addr + header->p_vaddr);
    return (Code){start, start + header->p_memsz};
}

static Code segment_around(const struct dl_phdr_info *object, const uint8_t *address)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        Code segment = bounds_of(object, &object->dlpi_phdr[i]);
        if (object->dlpi_phdr[i].p_type == PT_LOAD && address >= segment.start &&
            address < segment.end)
            return segment;
    }
    return (Code){0};
}

static int visit(struct dl_phdr_info *object, size_t size, void *arg)
{
    Search *search = arg;
    UnwindTable *table = &search->found.unwind;
    (void)size;
    search->found.text = segment_around(object, search->function);
    if (!search->found.text.start)
        return false;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME) {
            table->header = bounds_of(object, &object->dlpi_phdr[i]).start;
            table->segment = segment_around(object, table->header);
        }
    }
    search->found.rights = CODE_RIGHTS | arch_code_guard(object);
    return true;
}

ObjectCode object_code_around(const void *function)
{
    Search search = {.function = function};
    if (function)
        dl_iterate_phdr(visit, &search);
    return search.found;
}

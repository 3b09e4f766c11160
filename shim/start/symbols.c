#include "shim/start/symbols.h"

#include <link.h>

#include "shim/text.h"

enum { OLD_VERSION = 0x8000 };

typedef struct GnuHash {
    uint32_t bucket_count, first_symbol, bloom_count, bloom_shift;
    ElfW(Addr) bloom[];
} GnuHash;

typedef struct Search {
    const char *soname, *name;
    void *found;
} Search;

/* The loader makes these entries absolute, except where it cannot write, as in the vDSO. */
static const void *dynamic_entry(const struct dl_phdr_info *object, ElfW(Sxword) tag)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *entry = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag; entry++)
            if (entry->d_tag == tag)
                return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < object->dlpi_addr
                                                               ? object->dlpi_addr
                                                               : 0));
    }
    return NULL;
}

static void *look_up(const struct dl_phdr_info *object, const char *name)
{
    const GnuHash *table = dynamic_entry(object, DT_GNU_HASH);
    const ElfW(Sym) *symbols = dynamic_entry(object, DT_SYMTAB);
    const char *strings = dynamic_entry(object, DT_STRTAB);
    const ElfW(Half) *versions = dynamic_entry(object, DT_VERSYM);
    if (!table || !symbols || !strings)
        return NULL;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    const uint32_t *buckets = (const uint32_t *)(table->bloom + table->bloom_count);
    const uint32_t *chains = buckets + table->bucket_count;
    for (uint32_t i = buckets[hash % table->bucket_count]; i;
         i = chains[i - table->first_symbol] & 1 ? 0 : i + 1)
        if (text_equals(strings + symbols[i].st_name, name) &&
            !(versions && versions[i] & OLD_VERSION))
            return (void *)(object->dlpi_addr + symbols[i].st_value);
    return NULL;
}

static int visit(struct dl_phdr_info *object, size_t size, void *arg)
{
    Search *search = arg;
    const char *file = text_find(object->dlpi_name, 0);
    (void)size;
    while (file > object->dlpi_name && file[-1] != '/')
        file--;
    if (text_equals(file, search->soname))
        search->found = look_up(object, search->name);
    return search->found != NULL;
}

void *symbol_find(const char *soname, const char *name)
{
    Search search = {soname, name, NULL};
    dl_iterate_phdr(visit, &search);
    return search.found;
}

#include "shim/base/symbols.h"

#include "arch/patch.h"
#include "shim/base/text.h"

enum { OLD_VERSION = 0x8000 };

typedef struct GnuHash {
    uint32_t bucket_count, first_symbol, bloom_count, bloom_shift;
    ElfW(Addr) bloom[];
} GnuHash;

typedef struct Range {
    uint32_t first, end;
} Range;

typedef struct Search {
    const char *soname, *name;
    void *found;
    bool is_past_weft;
} Search;

uintptr_t symbol_dynamic_value(const Object *object, long tag)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *entry = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

/* The loader makes these entries absolute, except where it cannot write, as in the vDSO. */
const void *symbol_table(const Object *object, long tag)
{
    uintptr_t value = symbol_dynamic_value(object, tag);
    return (const void *)(value && value < object->dlpi_addr ? object->dlpi_addr + value : value);
}

/* The indexes at which `name` may be: its chain, or with only the old kind of table, all. */
static Range find_candidates(const Object *object, const char *name)
{
    const GnuHash *table = symbol_table(object, DT_GNU_HASH);
    if (!table) {
        const uint32_t *old_table = symbol_table(object, DT_HASH);
        return (Range){0, old_table ? old_table[1] : 0};
    }
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    const uint32_t *buckets = (const uint32_t *)(table->bloom + table->bloom_count);
    const uint32_t *chains = buckets + table->bucket_count;
    uint32_t first = table->bucket_count ? buckets[hash % table->bucket_count] : 0, last = first;
    if (!first)
        return (Range){0};
    while (!(chains[last - table->first_symbol] & 1))
        last++;
    return (Range){first, last + 1};
}

const Symbol *symbol_next(const Object *object, const char *name, const Symbol *after)
{
    const Symbol *symbols = symbol_table(object, DT_SYMTAB);
    const char *strings = symbol_table(object, DT_STRTAB);
    if (!symbols || !strings)
        return NULL;
    Range range = find_candidates(object, name);
    for (const Symbol *at = after ? after + 1 : symbols + range.first; at < symbols + range.end;
         at++)
        if (at->st_shndx != SHN_UNDEF && text_equals(strings + at->st_name, name))
            return at;
    return NULL;
}

static void *look_up(const Object *object, const char *name)
{
    const Symbol *symbols = symbol_table(object, DT_SYMTAB);
    const ElfW(Half) *versions = symbol_table(object, DT_VERSYM);
    for (const Symbol *at = NULL; (at = symbol_next(object, name, at));)
        if (!(versions && versions[at - symbols] & OLD_VERSION))
            return (void *)(object->dlpi_addr + at->st_value);
    return NULL;
}

bool symbol_is_object(const Object *object, const char *soname)
{
    const char *file = text_find(object->dlpi_name, 0);
    while (file > object->dlpi_name && file[-1] != '/')
        file--;
    return text_equals(file, soname);
}

static int visit(Object *object, size_t size, void *arg)
{
    Search *search = arg;
    (void)size;
    if (search->soname ? symbol_is_object(object, search->soname) : search->is_past_weft)
        search->found = look_up(object, search->name);
    search->is_past_weft |= object->dlpi_addr == (uintptr_t)own_code_begin;
    return search->found != NULL;
}

void *symbol_find(const char *soname, const char *name)
{
    Search search = {.soname = soname, .name = name};
    dl_iterate_phdr(visit, &search);
    return search.found;
}

void *symbol_find_next(const char *name)
{
    return symbol_find(NULL, name);
}

/* Only tables of addresses change, one word at a time, so other threads may go on calling. */
#include "shim/entry/foreign/rebind.h"

#include <sys/mman.h>

#include "arch/linking.h"
#include "shim/base/text.h"

typedef ElfW(Phdr) Segment;
typedef ElfW(Rela) Relocation;

static uintptr_t page_of(uintptr_t address)
{
    return address & -arch_page_size();
}

/* As the loader left them; 0 outside the object. */
static int rights_at(const Object *object, uintptr_t address)
{
    int rights = 0, withdrawn = 0;
    for (const Segment *at = object->dlpi_phdr; at < object->dlpi_phdr + object->dlpi_phnum; at++) {
        uintptr_t start = object->dlpi_addr + at->p_vaddr, end = start + at->p_memsz;
        if (at->p_type == PT_LOAD && address >= start && address < end)
            rights = PROT_READ | (at->p_flags & PF_W ? PROT_WRITE : 0) |
                     (at->p_flags & PF_X ? PROT_EXEC | arch_code_guard(object) : 0);
        if (at->p_type == PT_GNU_RELRO && address >= page_of(start) && address < page_of(end))
            withdrawn = PROT_WRITE;
    }
    return rights & ~withdrawn;
}

bool rebind_contains(const Object *object, const void *address)
{
    return rights_at(object, (uintptr_t)address);
}

static bool overwrite(const Object *object, uintptr_t word, uintptr_t value)
{
    int rights = rights_at(object, word);
    bool is_sealed = !(rights & PROT_WRITE);
    if (is_sealed && SYS(mprotect, page_of(word), arch_page_size(), rights | PROT_WRITE))
        return false;
    atomic_store((_Atomic uintptr_t *)word, value);
    if (is_sealed)
        SYS(mprotect, page_of(word), arch_page_size(), rights);
    return true;
}

static bool is_indirect(const Symbol *symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
}

void *rebind_resolve(const Object *object, const Symbol *symbol)
{
    void *address = (void *)(object->dlpi_addr + symbol->st_value);
    return is_indirect(symbol) ? arch_call_resolver(address) : address;
}

bool rebind_definition(const Object *object, const Symbol *symbol, const Rebinding *rebinding)
{
    void *address = is_indirect(symbol) ? rebinding->resolver : rebinding->replacement;
    return overwrite(object, (uintptr_t)&symbol->st_value, (uintptr_t)address - object->dlpi_addr);
}

bool rebind_as_indirect(const Object *object, const Symbol *symbol, const void *(*resolver)(void))
{
    Symbol *entry = (Symbol *)symbol;
    int rights = rights_at(object, (uintptr_t)entry);
    uintptr_t page = page_of((uintptr_t)entry), size = (uintptr_t)(entry + 1) - page;
    if (SYS(mprotect, page, size, rights | PROT_WRITE))
        return false;
    entry->st_info = ELF64_ST_INFO(ELF64_ST_BIND(entry->st_info), STT_GNU_IFUNC);
    entry->st_value = (uintptr_t)resolver - object->dlpi_addr;
    SYS(mprotect, page, size, rights);
    return true;
}

static void rebind_table(const Object *object, long table_tag, long size_tag, const Rebinding *list)
{
    const Relocation *table = symbol_table(object, table_tag);
    const Symbol *symbols = symbol_table(object, DT_SYMTAB);
    const char *strings = symbol_table(object, DT_STRTAB);
    size_t count = symbol_dynamic_value(object, size_tag) / sizeof *table;
    for (size_t i = 0; table && i < count; i++) {
        uintptr_t word = object->dlpi_addr + table[i].r_offset;
        if (!arch_relocation_is_address(ELF64_R_TYPE(table[i].r_info)) || word % sizeof word)
            continue;
        const char *name = strings + symbols[ELF64_R_SYM(table[i].r_info)].st_name;
        for (const Rebinding *at = list; at; at = at->next)
            if (*(void **)word == at->original && text_equals(name, at->name))
                overwrite(object, word, (uintptr_t)at->replacement);
    }
}

void rebind_references(const Object *object, const Rebinding *list)
{
    rebind_table(object, DT_RELA, DT_RELASZ, list);
    rebind_table(object, DT_JMPREL, DT_PLTRELSZ, list);
}

#include "shim/entry/port/aarch64/elf_code.h"

#include <elf.h>

/* NULL unless all of the array is in the file, and aligned. */
static const void *array_at(Code file, uint64_t offset, uint64_t count, size_t size)
{
    uint64_t room = file.end - file.start;
    bool fits = offset <= room && count <= (room - offset) / size && (size == 1 || offset % 8 == 0);
    return fits ? file.start + offset : NULL;
}

/* The assembler puts a local symbol $d where data starts in a section, and $x where code does. */
static bool is_marked_as_data(Code file, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                              size_t section, uint64_t address)
{
    size_t count = table->sh_size / sizeof(Elf64_Sym);
    const Elf64_Sym *symbols = array_at(file, table->sh_offset, count, sizeof *symbols);
    const char *names = array_at(file, strings->sh_offset, strings->sh_size, 1);
    uint64_t nearest = 0;
    bool is_data = false;
    for (size_t i = 0; symbols && names && i < count && i < table->sh_info; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        if (symbol->st_shndx != section || symbol->st_value > address ||
            symbol->st_value < nearest || symbol->st_name + 2UL >= strings->sh_size)
            continue;
        const char *name = names + symbol->st_name;
        if (name[0] != '$' || (name[1] != 'd' && name[1] != 'x') || (name[2] && name[2] != '.'))
            continue;
        /* Where both start at one place, the data is empty. */
        is_data = name[1] == 'd' && (is_data || symbol->st_value > nearest);
        nearest = symbol->st_value;
    }
    return is_data;
}

Verdict elf_code_judge(Code file, uint64_t offset)
{
    const Elf64_Ehdr *header = array_at(file, 0, 1, sizeof *header);
    if (!header || header->e_ident[EI_MAG0] != ELFMAG0 || header->e_machine != EM_AARCH64 ||
        header->e_shentsize != sizeof(Elf64_Shdr) || !header->e_shnum)
        return VERDICT_UNKNOWN;
    size_t count = header->e_shnum;
    const Elf64_Shdr *sections = array_at(file, header->e_shoff, count, sizeof *sections);
    const Elf64_Shdr *holder = NULL, *table = NULL;
    if (!sections)
        return VERDICT_UNKNOWN;
    for (const Elf64_Shdr *at = sections; at < sections + count; at++) {
        if (at->sh_type == SHT_SYMTAB && at->sh_link < count)
            table = at;
        if (at->sh_flags & SHF_EXECINSTR && offset - at->sh_offset < at->sh_size)
            holder = at;
    }
    if (!holder ||
        (table && is_marked_as_data(file, table, &sections[table->sh_link], holder - sections,
                                    holder->sh_addr + offset - holder->sh_offset)))
        return VERDICT_DATA;
    return VERDICT_CODE;
}

#include "arch/x86_64/image.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* These are newer than some systems' headers. */
enum { TAG_RELR_SIZE = 35, TAG_RELR = 36, RELR_BITS = 63, DONTNEED_LOCKED = 24 };

static const Elf64_Phdr *segments_of(Code image, size_t *count)
{
    const Elf64_Ehdr *header = (const void *)image.start;
    *count = header->e_phnum;
    return (const void *)(image.start + header->e_phoff);
}

/* An entry of the dynamic section, or 0. */
static uint64_t value_of(Code image, long tag)
{
    size_t count;
    for (const Elf64_Phdr *segment = segments_of(image, &count); count--; segment++) {
        const Elf64_Dyn *entry = (const void *)(image.start + segment->p_vaddr);
        for (; segment->p_type == PT_DYNAMIC && entry->d_tag; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

static const void *table_of(Code image, long tag)
{
    return image.start + value_of(image, tag);
}

static bool is_named(Code image, const Elf64_Sym *symbol, const char *name)
{
    const char *own = (const char *)table_of(image, DT_STRTAB) + symbol->st_name;
    while (*own && *own == *name)
        own++, name++;
    return *own == *name;
}

static void *resolve(Code image, size_t index)
{
    const Elf64_Sym *symbol = (const Elf64_Sym *)table_of(image, DT_SYMTAB) + index;
    if (symbol->st_shndx != SHN_UNDEF)
        return image.start + symbol->st_value;
    if (is_named(image, symbol, "memcpy") || is_named(image, symbol, "__memcpy_chk"))
        return memcpy;
    if (is_named(image, symbol, "memset") || is_named(image, symbol, "__memset_chk"))
        return memset;
    return NULL;
}

/* Every type that such a library has stores an address plus the addend. */
static void relocate(Code image, long table_tag, long size_tag)
{
    const Elf64_Rela *entry = table_of(image, table_tag);
    for (size_t count = value_of(image, size_tag) / sizeof *entry; count--; entry++) {
        size_t index = ELF64_R_SYM(entry->r_info);
        uintptr_t value =
            (uintptr_t)(index ? resolve(image, index) : image.start) + entry->r_addend;
        if (ELF64_R_TYPE(entry->r_info) != R_X86_64_NONE)
            memcpy(image.start + entry->r_offset, &value, sizeof value);
    }
}

/* An even entry is a place. An odd one is a bitmap of the words that follow the last. */
static void relocate_packed(Code image)
{
    const uint64_t *entry = table_of(image, TAG_RELR);
    uint64_t next = 0;
    for (size_t count = value_of(image, TAG_RELR_SIZE) / sizeof *entry; count--; entry++) {
        bool is_bitmap = *entry & 1;
        uint64_t first = is_bitmap ? next : *entry;
        for (uint64_t bits = is_bitmap ? *entry >> 1 : 1; bits; bits &= bits - 1)
            ((uintptr_t *)(image.start + first))[__builtin_ctzll(bits)] += (uintptr_t)image.start;
        next = first + (is_bitmap ? RELR_BITS : 1) * sizeof(uintptr_t);
    }
}

/* Segments move only upwards, so the last byte goes first. Most stay where they are. */
static bool spread(Code image)
{
    size_t count;
    for (const Elf64_Phdr *segments = segments_of(image, &count); count--;) {
        const Elf64_Phdr *segment = &segments[count];
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_vaddr + segment->p_memsz > (size_t)(image.end - image.start))
            return false;
        uint8_t *to = image.start + segment->p_vaddr, *from = image.start + segment->p_offset;
        memset(to + segment->p_filesz, 0, segment->p_memsz - segment->p_filesz);
        for (size_t at = to == from ? 0 : segment->p_filesz; at--;)
            to[at] = from[at];
    }
    return true;
}

static long apply(Code image, long number, long argument)
{
    return arch_syscall(number, (long)image.start, image.end - image.start, argument, 0, 0, 0);
}

long image_open(Code image)
{
    long error = apply(image, SYS_mprotect, PROT_READ | PROT_WRITE);
    if (error)
        return error;
    if (!spread(image)) {
        image_close(image);
        return -ENOMEM;
    }
    relocate(image, DT_RELA, DT_RELASZ);
    relocate(image, DT_JMPREL, DT_PLTRELSZ);
    relocate_packed(image);
    if ((error = apply(image, SYS_mprotect, PROT_READ | PROT_EXEC)))
        image_close(image);
    return error;
}

void image_close(Code image)
{
    apply(image, SYS_mprotect, PROT_READ);
    if (apply(image, SYS_madvise, MADV_DONTNEED))
        apply(image, SYS_madvise, DONTNEED_LOCKED);
}

/* Only the hash table knows how many symbols there are: the last chain ends at the last of them. */
static size_t count_symbols(Code image)
{
    enum { BUCKETS, FIRST_HASHED, BLOOM_WORDS, HEADER_WORDS = 4 };
    if (!value_of(image, DT_GNU_HASH))
        return ((const uint32_t *)table_of(image, DT_HASH))[1];
    const uint32_t *table = table_of(image, DT_GNU_HASH);
    const uint32_t *buckets = table + HEADER_WORDS + 2UL * table[BLOOM_WORDS];
    uint32_t last = table[FIRST_HASHED];
    for (uint32_t i = 0; i < table[BUCKETS]; i++)
        last = buckets[i] > last ? buckets[i] : last;
    while (!(buckets[table[BUCKETS] + last - table[FIRST_HASHED]] & 1))
        last++;
    return last + 1;
}

void *image_symbol(Code image, const char *name)
{
    const Elf64_Sym *symbol = table_of(image, DT_SYMTAB);
    for (size_t count = count_symbols(image); count--; symbol++)
        if (symbol->st_shndx != SHN_UNDEF && is_named(image, symbol, name))
            return image.start + symbol->st_value;
    return NULL;
}

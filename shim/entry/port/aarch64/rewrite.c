#include "shim/entry/port/aarch64/rewrite.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "shim/base/code.h"
#include "shim/entry/port/aarch64/elf_code.h"

enum { POPULATE_READ = 22 }; /* madvise, since Linux 5.14 */

typedef struct Scan {
    const Mapping *mapping;
    Code file;
    bool has_old_sites, has_tried_file, is_unsealed;
} Scan;

static bool is_readable(const uint8_t *start, size_t size)
{
    return !SYS(madvise, start, size, POPULATE_READ);
}

bool rewrite_can_read(const void *address)
{
    return is_readable((const uint8_t *)((uintptr_t)address & -arch_page_size()), 1);
}

/* A mapping may reach past the end of its file. */
static Code readable_part(Code code)
{
    size_t page = arch_page_size();
    if (is_readable(code.start, code.end - code.start))
        return code;
    uint8_t *end = code.start;
    while (end < code.end && is_readable(end, page))
        end += page;
    return (Code){code.start, end};
}

/* Most objects make no call of their own, so this waits for the first that seems to. */
static Code map_file(const Mapping *mapping)
{
    struct stat status = {0};
    long fd =
        mapping->path ? SYS(openat, AT_FDCWD, mapping->path, O_RDONLY | O_CLOEXEC) : mapping->fd;
    long bytes = fd < 0 || SYS(fstat, fd, &status)
                     ? -EBADF
                     : SYS(mmap, NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd);
    if (mapping->path && fd >= 0)
        SYS(close, fd);
    return is_error(bytes) ? (Code){0}
                           : (Code){(uint8_t *)bytes, (uint8_t *)bytes + status.st_size};
}

static Verdict ask_file(Scan *scan, const Instruction *at)
{
    const Mapping *mapping = scan->mapping;
    uint64_t offset = mapping->offset + ((const uint8_t *)at - mapping->code.start);
    if (mapping->is_whole_file)
        return elf_code_judge(mapping->code, offset);
    if (!scan->has_tried_file)
        scan->file = map_file(mapping);
    scan->has_tried_file = true;
    /* The path may name another file by now. */
    bool is_same = scan->file.start &&
                   offset + sizeof *at <= (size_t)(scan->file.end - scan->file.start) &&
                   *(const Instruction *)(scan->file.start + offset) == *at;
    return is_same ? elf_code_judge(scan->file, offset) : VERDICT_UNKNOWN;
}

static bool is_call(Scan *scan, const Instruction *at)
{
    const Mapping *mapping = scan->mapping;
    if (!arch_is_call(at, mapping->code, false))
        return false;
    Verdict verdict = mapping->kind == SITE_LOADED ? ask_file(scan, at) : VERDICT_CODE;
    return verdict == VERDICT_UNKNOWN ? arch_is_call(at, mapping->code, true)
                                      : verdict == VERDICT_CODE;
}

/* Data in a file is remembered, since the file will not be at hand when its rights next change. */
static const char *rewrite_word(Scan *scan, Instruction *at)
{
    const Mapping *mapping = scan->mapping;
    if ((uintptr_t)at - (uintptr_t)own_code_begin < (size_t)(own_code_end - own_code_begin) ||
        arch_stub_around((uintptr_t)at))
        return NULL;
    Site *site = scan->has_old_sites ? site_find(at) : NULL;
    if (site ? site->kind == SITE_DATA : !is_call(scan, at)) {
        if (!site && mapping->kind == SITE_LOADED && arch_is_call(at, mapping->code, false))
            site_add(at, SITE_DATA);
        return NULL;
    }
    if (!scan->is_unsealed && !(scan->is_unsealed = code_unseal(mapping->code)))
        return CODE_IS_FORBIDDEN;
    if (!site && !(site = site_add(at, mapping->kind)))
        return "memory is short";
    site->original = *at;
    site->rights = mapping->rights;
    site->is_moving = false;
    arch_instruction_write(at, arch_stub_entry(site->stub, at));
    return NULL;
}

/* The handler knows a site without a stub only by reading it. */
static void keep_readable_if_trap(Site *site, int unused)
{
    (void)unused;
    if (!site->stub && !(site->rights & PROT_READ))
        code_protect((Code){(uint8_t *)site->at, (uint8_t *)(site->at + 1)},
                     site->rights | PROT_READ);
}

/* The rights change for the whole mapping at once, since the vDSO cannot be split. */
const char *rewrite_mapping(const Mapping *mapping)
{
    Scan scan = {.mapping = mapping,
                 .has_old_sites = sites_visit(mapping->code, SITE_ANY, NULL, 0)};
    const char *failure = NULL;
    bool is_opened = !(mapping->rights & PROT_READ) && !code_protect(mapping->code, CODE_RIGHTS);
    Code code = mapping->is_whole_file ? mapping->code : readable_part(mapping->code);
    for (Instruction *at = (Instruction *)code.start; at < (Instruction *)code.end && !failure;
         at++)
        if (UNLIKELY(arch_is_svc(*at)))
            failure = rewrite_word(&scan, at);
    sites_settle();
    if (is_opened || scan.is_unsealed)
        code_protect(mapping->code, mapping->rights);
    if (is_opened)
        sites_visit(mapping->code, SITE_CALLS, keep_readable_if_trap, 0);
    if (scan.file.start)
        pages_unmap(scan.file.start, scan.file.end - scan.file.start);
    return failure;
}

void rewrite_undo(Site *site, int unused)
{
    (void)unused;
    if (site_is_patched(site))
        arch_instruction_write(site->at, site->original);
}

void rewrite_undo_sealed(Site *site, int unused)
{
    Code word = {(uint8_t *)site->at, (uint8_t *)(site->at + 1)};
    /* Other memory may have been mapped over the site, and must keep its own rights. */
    if ((rewrite_can_read(site->at) && !site_is_patched(site)) || !code_unseal(word))
        return;
    rewrite_undo(site, unused);
    code_protect(word, site->rights);
}

void rewrite_redo_sealed(Site *site, int unused)
{
    (void)unused;
    Code word = {(uint8_t *)site->at, (uint8_t *)(site->at + 1)};
    if ((site->rights & (PROT_WRITE | PROT_EXEC)) != PROT_EXEC ||
        (rewrite_can_read(site->at) && *site->at != site->original) || !code_unseal(word))
        return;
    if (*site->at == site->original)
        arch_instruction_write(site->at, arch_stub_entry(site->stub, site->at));
    code_protect(word, site->rights);
    keep_readable_if_trap(site, 0);
}

static void forget(Site *site, int unused)
{
    (void)unused;
    site_forget(site);
}

void rewrite_forget(Code code)
{
    sites_visit(code, SITE_ANY, forget, 0);
    sites_settle();
}

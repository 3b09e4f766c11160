/* aarch64 has no Syscall User Dispatch, so a branch replaces every `svc` in the process: here in
 * the code that it has at activation, and in mappings.c as more is mapped. */
#include <gnu/lib-names.h>

#include "shim/base/code.h"
#include "shim/base/symbols.h"
#include "shim/base/text.h"
#include "shim/entry/port/aarch64/rewrite.h"
#include "shim/entry/port/port.h"

#define EVERYWHERE ((Code){NULL, (uint8_t *)UINTPTR_MAX})

/* One entry of smaps. Its flags, which alone tell of BTI, come last. */
typedef struct Survey {
    Mapping mapping;
    char path[1024];
    const char *failure;
} Survey;

static PER_RUN Lock lock;
static Code vdso;

/* Every site that can be patched already is. */
void port_note_trap(Thread *thread, uintptr_t pc)
{
    (void)thread, (void)pc;
}

void port_lock(void)
{
    lock_take(&lock);
}

void port_unlock(void)
{
    lock_drop(&lock);
}

static const char *next_field(const char *at)
{
    return text_skip_spaces(text_find(at, ' '));
}

/* start-end rwxp offset device inode path. It is left without rights if it is not to be patched. */
static void read_heading(Survey *survey, const char *line)
{
    uint64_t start, end, offset = 0;
    if (!text_read_number(&line, 16, &start) || !text_skip(&line, "-") ||
        !text_read_number(&line, 16, &end))
        return;
    const char *rights = next_field(line), *rest = next_field(rights);
    text_read_number(&rest, 16, &offset);
    const char *name = next_field(next_field(next_field(rest)));
    Text path = TEXT_IN(survey->path);
    text_add(&path, name);
    Mapping *mapping = &survey->mapping;
    *mapping = (Mapping){.code = {(uint8_t *)start, (uint8_t *)end},
                         .path = survey->path,
                         .is_whole_file = text_equals(name, "[vdso]"),
                         .offset = offset};
    mapping->kind = *name == '/' || mapping->is_whole_file ? SITE_LOADED : SITE_GENERATED;
    if (mapping->is_whole_file)
        vdso = mapping->code;
    if (rights[2] == 'x' && rights[3] == 'p' && (rights[1] != 'w' || mapping->kind == SITE_LOADED))
        mapping->rights =
            (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) | PROT_EXEC;
}

static void visit_line(const char *line, void *arg)
{
    Survey *survey = arg;
    if (!text_skip(&line, "VmFlags:")) {
        read_heading(survey, line);
    } else if (survey->mapping.rights && !survey->failure) {
        while (*(line = next_field(line)))
            if (line[0] == 'b' && line[1] == 't')
                survey->mapping.rights |= PROT_BTI;
        survey->failure = rewrite_mapping(&survey->mapping);
    }
}

/* A forked child has its parent's sites, and may have unmapped some while weft was not looking. */
static void forget_if_gone(Site *site, int unused)
{
    (void)unused;
    if (rewrite_can_read(site->at)
            ? !site_is_patched(site)
            : SYS(msync, (uintptr_t)site->at & -arch_page_size(), 1, MS_ASYNC) == -ENOMEM)
        site_forget(site);
}

static void enter_detour(Site *site, int unused)
{
    (void)unused;
    arch_instruction_write(site->at, arch_stub_entry(site->stub, site->at));
}

static void make_detours(const ObjectCode *libc, const Detour *detours, size_t count)
{
    size_t ready = 0;
    for (; ready < count; ready++) {
        Instruction *function = symbol_find(LIBC_SO, detours[ready].name);
        Instruction *at = function ? arch_detour_site(function) : NULL;
        Site *site = at ? site_add(at, SITE_DETOUR) : NULL;
        if (!site || !site->stub)
            break;
        *detours[ready].original =
            arch_detour_write(site->stub, function, detours[ready].replacement);
    }
    sites_settle();
    if (ready == count && code_unseal(libc->text)) {
        sites_visit(libc->text, SITE_DETOUR, enter_detour, 0);
        code_protect(libc->text, libc->rights);
    }
}

const char *port_patch(const ObjectCode *libc, const Detour *detours, size_t detour_count)
{
    static Survey survey; /* The caller's stack may be small. */
    static bool has_detours;
    if (!rewrite_can_read(&survey))
        return "the kernel is older than Linux 5.14";
    sites_visit(EVERYWHERE, SITE_ANY, forget_if_gone, 0);
    survey.failure = NULL;
    if (text_each_line("/proc/self/smaps", visit_line, &survey))
        return "/proc/self/smaps cannot be read";
    if (!survey.failure && !has_detours) {
        has_detours = true;
        make_detours(libc, detours, detour_count);
    }
    return survey.failure;
}

static void undo_if_trap(Site *site, int unused)
{
    if (!site->stub)
        rewrite_undo_sealed(site, unused);
}

/* The kernel builds this child's signal frames, which unwinders know by the vDSO's instructions.
 * Dropping the private copy of its pages brings those back. No handler will serve a trap. */
void port_note_fork_child(void)
{
    SYS(madvise, vdso.start, vdso.end - vdso.start, MADV_DONTNEED);
    sites_visit(EVERYWHERE, SITE_CALLS, undo_if_trap, 0);
}

/* glibc 2.41 cancels a blocked kernel thread only if its PC is at libc's own `svc`. */
void port_stay_off(void)
{
    port_note_fork_child();
    sites_visit(EVERYWHERE, SITE_CALLS, forget_if_gone, 0);
    sites_visit(EVERYWHERE, SITE_CALLS, rewrite_undo_sealed, 0);
}

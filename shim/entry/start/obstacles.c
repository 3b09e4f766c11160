#include "shim/entry/start/obstacles.h"

#include <link.h>
#include <linux/prctl.h>

#include "shim/base/text.h"
#include "shim/entry/foreign/foreign.h"

static uint64_t inherited_filters;

static void visit_status(const char *line, void *arg)
{
    ProcessStatus *status = arg;
    if (text_skip(&line, "Threads:\t"))
        text_read_number(&line, 10, &status->threads);
    else if (text_skip(&line, "Seccomp_filters:\t"))
        text_read_number(&line, 10, &status->filters);
    else if (text_skip(&line, "FDSize:\t"))
        text_read_number(&line, 10, &status->table_size);
    else if (text_skip(&line, "SigPnd:\t"))
        text_read_number(&line, 16, &status->pending);
}

static bool read_status(ProcessStatus *status)
{
    *status = (ProcessStatus){0};
    return !text_each_line("/proc/self/status", visit_status, status);
}

static bool is_filtered(void)
{
    return SYS(prctl, PR_GET_SECCOMP) != 0;
}

void obstacles_note_start(void)
{
    ProcessStatus status;
    if (is_filtered() && read_status(&status))
        inherited_filters = status.filters;
}

static bool has_go_note(const char *at, const char *end, size_t alignment)
{
    size_t slack = alignment == 8 ? 7 : 3;
    while (at + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *note = (const void *)at;
        if (note->n_namesz >= 3 && text_equals((const char *)(note + 1), "Go"))
            return true;
        at += ((sizeof *note + note->n_namesz + slack) & ~slack) +
              ((note->n_descsz + slack) & ~slack);
    }
    return false;
}

static int is_go_object(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (foreign_is_defined_by(object))
        return false; /* The user has asked for this library to run under weft. */
    for (const ElfW(Phdr) *header = object->dlpi_phdr;
         header < object->dlpi_phdr + object->dlpi_phnum; header++) {
        const char *start = (const char *)(object->dlpi_addr + header->p_vaddr);
        if (header->p_type == PT_NOTE &&
            has_go_note(start, start + header->p_memsz, header->p_align))
            return true;
    }
    return symbol_next(object, "_cgo_topofstack", NULL) != NULL;
}

/* Every sanitizer that watches threads intercepts their creation under the first of these names. */
static int is_sanitizer(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    return symbol_next(object, "__interceptor_pthread_create", NULL) ||
           symbol_next(object, "__asan_init", NULL) || symbol_next(object, "__tsan_init", NULL);
}

/* The kernel then refuses to give the thread weft's own. */
static bool is_on_alternate_stack(void)
{
    stack_t altstack = {0};
    SYS(sigaltstack, NULL, &altstack);
    return altstack.ss_flags & SS_ONSTACK;
}

const char *obstacles_find(ProcessStatus *status)
{
    /* A filter of the program's own may forbid even opening a file, so ask in the mildest way. */
    *status = (ProcessStatus){.has_own_filter = !inherited_filters && is_filtered()};
    if (!status->has_own_filter && !read_status(status))
        return "/proc is not mounted";
    status->has_own_filter |= status->filters > inherited_filters;
    if (status->has_own_filter)
        return "the program has installed a seccomp filter";
    if (dl_iterate_phdr(is_go_object, NULL))
        return "the process has a Go runtime";
    if (dl_iterate_phdr(is_sanitizer, NULL))
        return "the process has a sanitizer runtime";
    if (status->threads != 1 || SYS(gettid, 0) != SYS(getpid, 0))
        return "kernel threads are already running";
    if (is_on_alternate_stack())
        return "the first thread is made on an alternate signal stack";
    return NULL;
}

#include "shim/entry/start/rseq.h"

#include <gnu/lib-names.h>
#include <string.h>
#include <unistd.h>

#include "arch/patch.h"
#include "shim/base/symbols.h"
#include "shim/calls/threads/rseq.h"
#include "shim/entry/foreign/rebind.h"

#define NAME "__rseq_offset"

static bool is_watching;

static const void *note_lookup(void)
{
    int saved_errno = errno;
    rseq_is_reachable = true;
    if (thread_if_active())
        syscall(CALL_PROVIDE_RSEQ);
    errno = saved_errno;
    return &libc_rseq_offset;
}

static int watch_if_loader(Object *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    const Symbol *symbol = symbol_is_object(object, LD_SO) ? symbol_next(object, NAME, NULL) : NULL;
    return symbol && rebind_as_indirect(object, symbol, note_lookup);
}

void rseq_watch_lookups(void)
{
    is_watching = &libc_rseq_size && libc_rseq_size && dl_iterate_phdr(watch_if_loader, NULL);
}

/* Hash tables leave imports out, but the table of names has them. */
static int is_importer(Object *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *names = symbol_table(object, DT_STRTAB);
    return names && !symbol_is_object(object, LD_SO) && !symbol_is_object(object, LIBC_SO) &&
           object->dlpi_addr != (uintptr_t)own_code_begin &&
           memmem(names, symbol_dynamic_value(object, DT_STRSZ), NAME, sizeof NAME);
}

void rseq_find_importers(void)
{
    if (!is_watching || dl_iterate_phdr(is_importer, NULL))
        rseq_is_reachable = true;
}

/* Follows code as it is mapped, protected and unmapped. The loader's calls come to the gate like
 * any others, so an object is patched before it is relocated, whoever loads it and however.
 *
 * Generated code is patched when it becomes executable and no longer writable, and gets its own
 * bytes back when it becomes writable and no longer executable. Code that is both, or that is in a
 * shared mapping, can change unseen and is left alone. */
#include "shim/base/code.h"
#include "shim/base/report.h"
#include "shim/base/shared_maps.h"
#include "shim/core/call/real.h"
#include "shim/core/thread/binding.h"
#include "shim/entry/port/aarch64/rewrite.h"
#include "shim/entry/port/port.h"

typedef struct Job {
    void (*run)(struct Job *);
    Mapping mapping;
    const char *failure;
} Job;

static void run_locked(void *arg)
{
    Job *job = arg;
    port_lock();
    job->run(job);
    port_unlock();
}

/* It counts as a call, since reading a large object may wait for the disk. */
static void perform(Job *job, void (*run)(Job *))
{
    job->run = run;
    call_enter(CALL_MAY_BLOCK, false);
    run_unfiltered(run_locked, job);
    call_leave();
}

static Code range_of(long start, long size)
{
    uintptr_t end = (start + size + arch_page_size() - 1) & -arch_page_size();
    return (Code){(uint8_t *)start, (uint8_t *)end};
}

static void forget(Job *job)
{
    rewrite_forget(job->mapping.code);
}

static void patch(Job *job)
{
    job->failure = rewrite_mapping(&job->mapping);
}

static void set_rights(Site *site, int rights)
{
    site->rights = rights;
}

static void note_rights(Job *job)
{
    int rights = job->mapping.rights;
    sites_visit(job->mapping.code, SITE_CALLS, set_rights, rights);
    if ((rights & (PROT_WRITE | PROT_EXEC)) == PROT_WRITE)
        sites_visit(job->mapping.code, SITE_GENERATED, rewrite_undo, 0);
}

static void mark_moving(Site *site, int unused)
{
    (void)unused;
    site->is_moving = true;
}

/* Leaves in the Job the rights of the calls that it found, or 0. */
static void begin_move(Job *job)
{
    const Site *site = sites_visit(job->mapping.code, SITE_CALLS, rewrite_undo_sealed, 0);
    job->mapping.rights = site ? site->rights : 0;
    sites_visit(job->mapping.code, SITE_ANY, mark_moving, 0);
}

static void forget_if_moving(Site *site, int unused)
{
    (void)unused;
    if (site->is_moving)
        site_forget(site);
}

/* The range is free already, so other sites in it are those of another thread's new mapping. */
static void end_move(Job *job)
{
    sites_visit(job->mapping.code, SITE_ANY, forget_if_moving, 0);
    sites_settle();
}

static void perform_if_sites(Job *job, void (*run)(Job *))
{
    if (UNLIKELY(sites_may_be_in(job->mapping.code)))
        perform(job, run);
}

/* Calls that weft cannot see would go wrong in silence, so such code must not run. */
static bool patch_or_complain(Job *job)
{
    perform(job, patch);
    if (job->failure) {
        report_text("weft: refusing new code that makes system calls: ");
        report_text(job->failure);
        report_text("\n");
    }
    return !job->failure;
}

/* Anonymous memory put over code leaves its sites alone: the program may be moving the code to huge
 * pages, and will copy it back with its branches. */
static long map(Call *call, Handler *change)
{
    int rights = (int)call->arg[2], flags = (int)call->arg[3];
    if (LIKELY(flags & MAP_ANONYMOUS))
        return change(call);
    bool is_code = rights & PROT_EXEC && !(flags & MAP_SHARED);
    if (is_code && !call_has_borrowed_stack(call))
        return NEEDS_BORROWED_STACK;
    long start = change(call);
    if (is_error(start))
        return start;
    Job job = {.mapping = {.code = range_of(start, call->arg[1]),
                           .rights = rights,
                           .kind = SITE_LOADED,
                           .fd = (int)call->arg[4],
                           .offset = call->arg[5]}};
    perform_if_sites(&job, forget);
    if (!is_code || patch_or_complain(&job))
        return start;
    perform(&job, forget);
    TRY(call->thread, munmap, start, call->arg[1]);
    return -EACCES;
}

/* The sites go first, or another thread's new mapping at the same place could lose its own. */
static long unmap(Call *call, Handler *change)
{
    Job job = {.mapping.code = range_of(call->arg[0], call->arg[1])};
    if (call->arg[0] % arch_page_size() == 0 && (uintptr_t)job.mapping.code.end <= ARCH_USER_END)
        perform_if_sites(&job, forget);
    return change(call);
}

static long protect(Call *call, Handler *change)
{
    Job job = {.mapping = {.code = range_of(call->arg[0], call->arg[1]),
                           .rights = (int)call->arg[2] & ~(PROT_GROWSDOWN | PROT_GROWSUP),
                           .kind = SITE_GENERATED}};
    bool is_code = (job.mapping.rights & (PROT_WRITE | PROT_EXEC)) == PROT_EXEC &&
                   !shared_maps_has(call->arg[0]);
    if (is_code && !call_has_borrowed_stack(call))
        return NEEDS_BORROWED_STACK;
    long error = change(call);
    if (error)
        return error;
    perform_if_sites(&job, note_rights);
    if (!is_code || patch_or_complain(&job))
        return 0;
    TRY(call->thread, mprotect, call->arg[0], call->arg[1], PROT_READ);
    return -EACCES;
}

/* A branch does not survive a move. */
static long remap(Call *call, Handler *change)
{
    Job job = {.mapping = {.code = range_of(call->arg[0], call->arg[1]), .kind = SITE_GENERATED}};
    if (LIKELY(!sites_may_be_in(job.mapping.code)))
        return change(call);
    if (!call_has_borrowed_stack(call))
        return NEEDS_BORROWED_STACK;
    perform(&job, begin_move);
    long start = change(call);
    if (!is_error(start)) {
        Code result = range_of(start, call->arg[2]);
        if (start == call->arg[0])
            job.mapping.code.start = result.end; /* It leaves only what it shrank by. */
        perform_if_sites(&job, end_move);
        job.mapping.code = result;
    }
    if ((job.mapping.rights & (PROT_WRITE | PROT_EXEC)) == PROT_EXEC)
        patch_or_complain(&job);
    return start;
}

/* Other memory may have been mapped over a site. */
static void forget_if_replaced(Site *site, int unused)
{
    (void)unused;
    if (rewrite_can_read(site->at) && !site_is_patched(site) && *site->at != site->original)
        site_forget(site);
}

static void look_for_loaded(Job *job)
{
    sites_visit(job->mapping.code, SITE_LOADED, forget_if_replaced, 0);
    sites_settle();
    const Site *site = sites_visit(job->mapping.code, SITE_LOADED | SITE_DETOUR, NULL, 0);
    job->mapping.kind = site ? SITE_LOADED : 0;
}

static void redo_generated(Job *job)
{
    sites_visit(job->mapping.code, SITE_GENERATED, rewrite_redo_sealed, 0);
}

/* Dropping a file's pages brings back each `svc`. In an object it changes nothing else. */
static long advise(Call *call, Handler *change)
{
    Job job = {.mapping.code = range_of(call->arg[0], call->arg[1])};
    if (call->arg[2] != MADV_DONTNEED && call->arg[2] != MADV_DONTNEED_LOCKED)
        return change(call);
    perform_if_sites(&job, look_for_loaded);
    if (job.mapping.kind)
        return 0;
    long error = change(call);
    perform_if_sites(&job, redo_generated);
    return error;
}

long port_change_memory(Call *call, Handler *change)
{
    switch (call->number) {
    case SYS_mmap:
        return map(call, change);
    case SYS_munmap:
        return unmap(call, change);
    case SYS_mremap:
        return remap(call, change);
    case SYS_madvise:
        return advise(call, change);
    default:
        return protect(call, change);
    }
}

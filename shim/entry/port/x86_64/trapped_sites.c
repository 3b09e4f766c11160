/* Other objects may hold data among their code, so only a trap proves that a site is one. A patch
 * costs as much as some dozens of traps, so each M looks at one trap in that many. */
#include "shim/entry/port/x86_64/trapped_sites.h"

#include <linux/futex.h>
#include <sys/auxv.h>

#include "arch/x86_64/late.h"
#include "shim/base/code.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/gate_stack.h"
#include "shim/core/thread/m_local.h"
#include "shim/entry/port/port.h"

/* A prime, so that the samples do not fall in step with a loop. */
enum { TRAPS_PER_SAMPLE = 61 };
enum {
    TRIED_BITS = 10,
    TRIED_MAX = (1 << TRIED_BITS) / 2,
    SPACES_MAX = 32,
    SPACE_SIZE = 2 * ARCH_PAGE
};

/* What _dl_find_object fills in. It takes no lock, and came with glibc 2.35. */
typedef struct FoundObject {
    uint64_t flags;
    uint8_t *start, *end;
    void *link_map;
    const uint8_t *unwind_header;
    uint64_t reserved[7];
} FoundObject;

extern int find_object(void *, FoundObject *) __asm__("_dl_find_object") __attribute__((weak));

/* Patches outlast a run, and so does this. */
static struct {
    _Atomic uintptr_t tried[1 << TRIED_BITS]; /* By their return address; patched or not. */
    unsigned tried_count, space_count;
    Code spaces[SPACES_MAX]; /* What is still free of each. */
} sites;

static PER_RUN Lock lock;
static PER_RUN _Atomic unsigned changes_under_way;

DEFINE_PART(unsigned, traps_in, MLocal, parts.traps)

void trapped_sites_init(uint8_t *stub)
{
    sites.spaces[sites.space_count++] = (Code){stub, arch_stub_space().end};
}

/* The slot that has `pc`, or the empty one that would. */
static _Atomic uintptr_t *slot_for(uintptr_t pc)
{
    size_t index = hash_bits(pc, TRIED_BITS);
    while (sites.tried[index] && sites.tried[index] != pc)
        index = (index + 1) % COUNT_OF(sites.tried);
    return &sites.tried[index];
}

/* Only below the object: above it may be where the heap or the first stack will grow. */
static Code *map_space(const LateSite *late, const uint8_t *object)
{
    for (size_t gap = SPACE_SIZE; gap < INT32_MAX && gap < (uintptr_t)object; gap *= 2) {
        long base =
            SYS(mmap, object - gap, SPACE_SIZE, CODE_RIGHTS, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (is_error(base))
            break;
        Code space = {(uint8_t *)base, (uint8_t *)base + SPACE_SIZE};
        if (arch_late_reaches(late, space) && arch_late_add_space(space)) {
            sites.spaces[sites.space_count] = space;
            return &sites.spaces[sites.space_count++];
        }
        pages_unmap(space.start, SPACE_SIZE);
    }
    return NULL;
}

static Code *find_space(const LateSite *late, const uint8_t *object)
{
    for (Code *space = sites.spaces; space < sites.spaces + sites.space_count; space++)
        if (space->end - space->start >= ARCH_LATE_STUB_MAX && arch_late_reaches(late, *space))
            return space;
    return sites.space_count < SPACES_MAX ? map_space(late, object) : NULL;
}

static uint8_t *add_stub(const LateSite *late, const uint8_t *object)
{
    Code *space = find_space(late, object);
    if (!space)
        return NULL;
    uint8_t *stub = space->start;
    Code room = {stub, stub + ARCH_LATE_STUB_MAX};
    size_t size = code_unseal(room) ? arch_late_write_stub(late, stub) : 0;
    code_protect(room, CODE_RIGHTS);
    space->start += size;
    return size ? stub : NULL;
}

/* It adds 0 to a word, which the kernel refuses without a signal. */
static bool is_writable(const uint8_t *at)
{
    static uint32_t nobody;
    return SYS(futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, (uintptr_t)at & -sizeof nobody,
               FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, -1)) != -EFAULT;
}

/* Taking a right away from a page that has used it interrupts every processor of the process's. */
static void interrupt_processors(void *stub)
{
    Code page = {stub, (uint8_t *)stub + 1};
    if (code_unseal(page))
        *(volatile uint8_t *)stub = *page.start;
    code_protect(page, CODE_RIGHTS);
}

/* The vDSO's rights change only as a whole. */
static Code pages_to_write(const LateSite *late, const FoundObject *object)
{
    Code code = {late->site.start, late->site.call};
    if (object->start == (uint8_t *)getauxval(AT_SYSINFO_EHDR))
        return (Code){object->start, object->end};
    if (late->island.start && late->island.start < code.start)
        code.start = late->island.start;
    if (late->island.end > code.end)
        code.end = late->island.end;
    return code;
}

static void patch(uint8_t *call, const FoundObject *object)
{
    UnwindTable table = {object->unwind_header, {object->start, object->end}};
    LateSite late;
    if (arch_decoder_open())
        return;
    bool has_plan = arch_late_plan(call, eh_frame_find, &table, &late);
    arch_decoder_close();
    if (!has_plan)
        return;
    Code code = pages_to_write(&late, object);
    /* Code that the program has made writable is the program's to change. */
    uint8_t *stub = is_writable(code.start) || is_writable(code.end - 1)
                        ? NULL
                        : add_stub(&late, object->start);
    if (!stub || !code_unseal(code))
        return;
    arch_late_divert(&late, stub, interrupt_processors, stub);
    code_protect(code, CODE_RIGHTS);
}

static COLD void try_to_patch(uintptr_t pc)
{
    uint8_t *call = (uint8_t *)pc - ARCH_SYSCALL_SIZE;
    FoundObject object;
    if (!find_object || find_object(call, &object) || !object.unwind_header)
        return;
    port_lock();
    if (!*slot_for(pc) && sites.tried_count < TRIED_MAX && !changes_under_way) {
        sites.tried_count++;
        *slot_for(pc) = pc;
        patch(call, &object);
    }
    port_unlock();
}

/* A filter may forbid the calls. A real-time thread could starve the one that it spins for. */
void port_note_trap(Thread *thread, uintptr_t pc)
{
    if (libc_holds(pc) || thread_bound(thread) & BOUND_FILTER)
        return;
    if (*slot_for(pc))
        gate_stack_provide(thread);
    else if (++*traps_in(m_local(m_current())) % TRAPS_PER_SAMPLE == 0 && !bind_has_priorities())
        try_to_patch(pc);
}

void port_lock(void)
{
    lock_take(&lock);
}

void port_unlock(void)
{
    lock_drop(&lock);
}

/* A patch must not undo the rights that the program gives its code meanwhile. */
long port_change_memory(Call *call, Handler *change)
{
    if (LIKELY(call->number != SYS_mprotect || !(call->arg[2] & PROT_EXEC)))
        return change(call);
    port_lock();
    changes_under_way++;
    port_unlock();
    long result = change(call);
    changes_under_way--;
    return result;
}

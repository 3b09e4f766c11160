/* The stack is in use until the last instruction of the way out, so the G leaves it with the M
 * as its spare. That also makes the next interlude there free of any lock. */
#include "shim/gate/interlude.h"

#include "shim/gate/annex.h"

enum { STACK_SIZE = 6 * ARCH_PAGE, FREE_MAX = 64, RESERVE = 16, LAST_RESORT = 4 };

/* The stack lies below it. */
typedef struct Interlude {
    Frame frame;
    siginfo_t cause;
    struct Interlude *next;
    _Alignas(64) char state[];
} Interlude;

static PER_RUN struct {
    Lock lock;
    Interlude *free;
    _Atomic unsigned count;
} pool;

static size_t mapping_size(void)
{
    return STACK_SIZE + sizeof(Interlude) + arch_state_size();
}

static Interlude *map_interlude(void)
{
    char *base = pages_map(mapping_size());
    /* Start a little below a page's end, so that a shallow stack touches no page of its own. */
    return base ? (Interlude *)(base + STACK_SIZE - 3 * ARCH_PAGE / 4) : NULL;
}

static void give(Interlude *interlude)
{
    lock_take(&pool.lock);
    bool has_room = PEEK(pool.count) < FREE_MAX;
    if (has_room) {
        interlude->next = pool.free;
        pool.free = interlude;
        POKE(pool.count, PEEK(pool.count) + 1);
    }
    lock_drop(&pool.lock);
    if (!has_room)
        pages_unmap((char *)interlude + 3 * ARCH_PAGE / 4 - STACK_SIZE, mapping_size());
}

static Interlude *take_shared(void)
{
    lock_take(&pool.lock);
    Interlude *interlude = pool.free;
    if (interlude) {
        pool.free = interlude->next;
        POKE(pool.count, PEEK(pool.count) - 1);
    }
    lock_drop(&pool.lock);
    return interlude ? interlude : map_interlude();
}

static Interlude *take(void)
{
    Annex *annex = annex_of(m_current());
    Interlude *interlude = annex->spare;
    annex->spare = NULL;
    while (!interlude && !(interlude = take_shared()))
        thread_nap();
    return interlude;
}

bool interlude_stock(void)
{
    for (Interlude *interlude; PEEK(pool.count) < RESERVE; give(interlude))
        if (!(interlude = map_interlude()))
            return PEEK(pool.count) > LAST_RESORT;
    return true;
}

void interlude_from_gate(const Frame *light, InterludeBody *body, long arg)
{
    Interlude *interlude = take();
    arch_frame_widen(&interlude->frame, interlude->state, light);
    arch_frame_call(&interlude->frame, body, arg);
}

void interlude_from_handler(const ucontext_t *context, const siginfo_t *info, InterludeBody *body)
{
    Interlude *interlude = take();
    arch_frame_capture(&interlude->frame, interlude->state, context);
    interlude->cause = *info;
    arch_frame_call(&interlude->frame, body, 0);
}

const siginfo_t *interlude_cause(Frame *frame)
{
    return &((Interlude *)frame)->cause;
}

void interlude_abandon(Frame *frame)
{
    Annex *annex = annex_of(m_current());
    if (annex->spare)
        give(annex->spare);
    annex->spare = (Interlude *)frame;
}

void interlude_resume(Frame *frame)
{
    interlude_abandon(frame);
    arch_frame_resume(frame);
    annex_of(m_current())->spare = NULL;
}

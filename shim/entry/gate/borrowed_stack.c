/* The stack is in use until the last instruction of the way out, so the G leaves it with the M
 * as its spare. That also makes borrowing the next one there free of any lock. */
#include "shim/entry/gate/borrowed_stack.h"

#include "arch/frame.h"
#include "shim/core/thread/m_local.h"

enum { STACK_SIZE = 6 * ARCH_PAGE, FREE_MAX = 64, RESERVE = 16, LAST_RESORT = 4 };

/* The stack lies below it. */
typedef struct BorrowedStack {
    Frame frame;
    siginfo_t cause;
    struct BorrowedStack *next;
    _Alignas(64) char state[];
} BorrowedStack;

static PER_RUN struct {
    Lock lock;
    BorrowedStack *free;
    _Atomic unsigned count;
} pool;

DEFINE_PART(BorrowedStack *, spare_in, MLocal, spare_stack)

static BorrowedStack **own_spare(void)
{
    return spare_in(m_local(m_current()));
}

static size_t mapping_size(void)
{
    return STACK_SIZE + sizeof(BorrowedStack) + arch_state_size();
}

static BorrowedStack *map_stack(void)
{
    char *base = pages_map(mapping_size());
    /* Start a little below a page's end, so that a shallow stack touches no page of its own. */
    return base ? (BorrowedStack *)(base + STACK_SIZE - 3 * ARCH_PAGE / 4) : NULL;
}

static void give(BorrowedStack *stack)
{
    lock_take(&pool.lock);
    bool has_room = PEEK(pool.count) < FREE_MAX;
    if (has_room) {
        stack->next = pool.free;
        pool.free = stack;
        POKE(pool.count, PEEK(pool.count) + 1);
    }
    lock_drop(&pool.lock);
    if (!has_room)
        pages_unmap((char *)stack + 3 * ARCH_PAGE / 4 - STACK_SIZE, mapping_size());
}

static BorrowedStack *take_shared(void)
{
    lock_take(&pool.lock);
    BorrowedStack *stack = pool.free;
    if (stack) {
        pool.free = stack->next;
        POKE(pool.count, PEEK(pool.count) - 1);
    }
    lock_drop(&pool.lock);
    return stack ? stack : map_stack();
}

static BorrowedStack *take(void)
{
    BorrowedStack **spare = own_spare();
    BorrowedStack *stack = *spare;
    *spare = NULL;
    while (!stack && !(stack = take_shared()))
        thread_nap();
    return stack;
}

bool borrowed_stacks_stock(void)
{
    for (BorrowedStack *stack; PEEK(pool.count) < RESERVE; give(stack))
        if (!(stack = map_stack()))
            return PEEK(pool.count) > LAST_RESORT;
    return true;
}

void borrow_stack_from_gate(const Frame *light, BorrowedBody *body, long arg)
{
    BorrowedStack *stack = take();
    arch_frame_widen(&stack->frame, stack->state, light);
    arch_frame_call(&stack->frame, body, arg);
}

void borrow_stack_from_handler(const ucontext_t *context, const siginfo_t *info, BorrowedBody *body)
{
    BorrowedStack *stack = take();
    arch_frame_capture(&stack->frame, stack->state, context);
    stack->cause = *info;
    arch_frame_call(&stack->frame, body, 0);
}

const siginfo_t *borrowed_stack_cause(Frame *frame)
{
    return &((BorrowedStack *)frame)->cause;
}

void borrowed_stack_abandon(Frame *frame)
{
    BorrowedStack **spare = own_spare();
    if (*spare)
        give(*spare);
    *spare = (BorrowedStack *)frame;
}

void borrowed_stack_resume(Frame *frame)
{
    borrowed_stack_abandon(frame);
    arch_frame_resume(frame);
    *own_spare() = NULL;
}

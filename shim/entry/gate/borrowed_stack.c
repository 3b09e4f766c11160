/* The stack is in use until the last instruction of the way out, so the G leaves it with the M
 * as its spare. That also makes borrowing the next one there free of any lock. */
#include "shim/entry/gate/borrowed_stack.h"

#include "arch/frame.h"
#include "shim/core/thread/m_local.h"

enum { STACK_SIZE = 6 * ARCH_PAGE, LOCAL_MAX = 16, SHARED_MAX = 64, RESERVE = 16, LAST_RESORT = 4 };

/* The stack lies below it. */
typedef struct BorrowedStack {
    Frame frame;
    siginfo_t cause;
    struct BorrowedStack *next;
    _Alignas(64) char state[];
} BorrowedStack;

typedef struct Shelf {
    OWN_LINE Lock lock;
    BorrowedStack *top;
    _Atomic unsigned count;
} Shelf;

static PER_RUN struct {
    Shelf of_p[MAX_PS];
    Shelf shared; /* The reserve is here, and in the mapping below, which is never touched early. */
    char *unused;
    _Atomic int unused_count;
} shelves;

DEFINE_PART(BorrowedStack *, spare_in, MLocal, spare_stack)

static BorrowedStack **own_spare(void)
{
    return spare_in(m_local(m_current()));
}

static size_t mapping_size(void)
{
    return (STACK_SIZE + sizeof(BorrowedStack) + arch_state_size() + arch_page_size() - 1) &
           -arch_page_size();
}

/* It starts a little below a page's end, so that a shallow stack touches no page of its own. */
static BorrowedStack *stack_at(char *base)
{
    return base ? (BorrowedStack *)(base + STACK_SIZE - 3 * ARCH_PAGE / 4) : NULL;
}

static void unmap(BorrowedStack *stack)
{
    pages_unmap((char *)stack + 3 * ARCH_PAGE / 4 - STACK_SIZE, mapping_size());
}

static BorrowedStack *take_unused(void)
{
    int count = shelves.unused_count;
    while (count && !atomic_compare_exchange_weak(&shelves.unused_count, &count, count - 1)) {
    }
    return count ? stack_at(shelves.unused + (count - 1) * mapping_size()) : NULL;
}

static bool push(Shelf *shelf, BorrowedStack *stack, unsigned most)
{
    lock_take(&shelf->lock);
    bool has_room = PEEK(shelf->count) < most;
    if (has_room) {
        stack->next = shelf->top;
        shelf->top = stack;
        POKE(shelf->count, PEEK(shelf->count) + 1);
    }
    lock_drop(&shelf->lock);
    return has_room;
}

static BorrowedStack *pop(Shelf *shelf)
{
    if (!PEEK(shelf->count))
        return NULL;
    lock_take(&shelf->lock);
    BorrowedStack *stack = shelf->top;
    if (stack) {
        shelf->top = stack->next;
        POKE(shelf->count, PEEK(shelf->count) - 1);
    }
    lock_drop(&shelf->lock);
    return stack;
}

static void give_shared(BorrowedStack *stack)
{
    if (!push(&shelves.shared, stack, SHARED_MAX))
        unmap(stack);
}

static void give(BorrowedStack *stack)
{
    if (!push(&shelves.of_p[sched_shard()], stack, LOCAL_MAX))
        give_shared(stack);
}

/* Only when memory is short does it take another P's. */
static BorrowedStack *map_or_steal(void)
{
    BorrowedStack *stack = stack_at(pages_map(mapping_size()));
    for (unsigned id = 0; !stack && id < sched_shard_count(); id++)
        stack = pop(&shelves.of_p[id]);
    return stack;
}

static BorrowedStack *take(void)
{
    BorrowedStack **spare = own_spare();
    BorrowedStack *stack = *spare;
    *spare = NULL;
    while (!stack && !(stack = pop(&shelves.of_p[sched_shard()])) &&
           !(stack = pop(&shelves.shared)) && !(stack = take_unused()) && !(stack = map_or_steal()))
        thread_nap();
    return stack;
}

bool borrowed_stacks_init(void)
{
    shelves.unused = pages_map(RESERVE * mapping_size());
    shelves.unused_count = shelves.unused ? RESERVE : 0;
    return shelves.unused;
}

static unsigned count_reserve(void)
{
    return PEEK(shelves.shared.count) + PEEK(shelves.unused_count);
}

bool borrowed_stacks_stock(void)
{
    for (BorrowedStack *stack; count_reserve() < RESERVE; give_shared(stack))
        if (!(stack = map_or_steal()))
            return count_reserve() > LAST_RESORT;
    return true;
}

void borrowed_stacks_release(void)
{
    for (BorrowedStack *stack; (stack = pop(&shelves.shared)) || (stack = take_unused());)
        unmap(stack);
    for (unsigned id = 0; id < sched_shard_count(); id++)
        for (BorrowedStack *stack; (stack = pop(&shelves.of_p[id]));)
            unmap(stack);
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

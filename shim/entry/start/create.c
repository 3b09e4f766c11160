/* The exports that make threads. They activate weft, and mark the calls in which glibc sets up a
 * stack, which the program's own calls look just like. */
#include <pthread.h>
#include <threads.h>

#include "shim/base/export.h"
#include "shim/calls/memory/stacks.h"
#include "shim/entry/start/activate.h"

static Thread *begin_creating(NewStack *stack)
{
    if (UNLIKELY(!PEEK(weft_is_active)))
        activate();
    Thread *thread = thread_if_active();
    if (thread)
        stacks_expect(thread, stack);
    return thread;
}

static int end_creating(Thread *thread, int result)
{
    if (thread)
        stacks_expect(thread, NULL);
    return result;
}

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*body)(void *),
                          void *arg)
{
    NewStack stack = {0};
    Thread *thread = begin_creating(&stack);
    return end_creating(thread, NEXT(pthread_create)(id, attributes, body, arg));
}

EXPORT int thrd_create(thrd_t *id, thrd_start_t body, void *arg)
{
    NewStack stack = {0};
    Thread *thread = begin_creating(&stack);
    return end_creating(thread, NEXT(thrd_create)(id, body, arg));
}

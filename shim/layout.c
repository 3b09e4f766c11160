/* Tells `weft ps` and the gdb script where things are, so that they suit any build of the library.
 * scripts/weft_command/layout.py reads the table, from the memory of the process that it shows. */
#include <pthread.h>

#include "runtime/gtable.h"
#include "shim/gate/table.h"
#include "shim/signal/set.h"
#include "shim/start/activate.h"

/* A field's offset and size, a variable's address and size, or a constant. */
typedef struct Fact {
    char name[36];
    uint32_t size;
    uintptr_t value;
} Fact;

#define FIELD(type, field) #type "." #field, sizeof(((type *)0)->field), offsetof(type, field)
#define VARIABLE(variable) #variable, sizeof(variable), (uintptr_t)(&(variable))
#define CONSTANT(constant) #constant, 0, constant

/* NOLINTBEGIN(bugprone-sizeof-expression): some fields are pointers */
__attribute__((used)) const Fact weft_layout[] = {
    {VARIABLE(weft_is_active)},
    {VARIABLE(g_table.tiers)},
    {VARIABLE(g_table.count)},
    {VARIABLE(sched.config.procs)},
    {VARIABLE(sched.stamp)},
    {FIELD(Thread, g.context.sp)},
    {FIELD(Thread, g.park)},
    {FIELD(Thread, g.m)},
    {FIELD(Thread, g.parked_at)},
    {FIELD(Thread, g.timer.when)},
    {FIELD(Thread, g.timer.heap)},
    {FIELD(Thread, tid)},
    {FIELD(Thread, name)},
    {FIELD(Thread, bound)},
    {FIELD(Thread, clear_tid)},
    {FIELD(M, tid)},
    {FIELD(M, kind)},
    {FIELD(M, in_call)},
    {FIELD(M, called_at)},
    {FIELD(Call, number)},
    {FIELD(Call, arg)},
    {FIELD(Call, thread)},
    {FIELD(Call, frame)},
    {FIELD(FutexWait, key)},
    {FIELD(pthread_mutex_t, __data.__owner)},
    {CONSTANT(sizeof(Thread))},
    {CONSTANT(G_FIRST_TIER_BITS)},
    {CONSTANT(STAMP_SHIFT)},
    {CONSTANT(M_WORKER)},
    {CONSTANT(CALL_CONDITION_WAIT)},
    {CONSTANT(SIGNAL_KICK)},
    {CONSTANT(FRAME_NUMBER)},
    {CONSTANT(SWITCH_SAVED)},
    {"", 0, 0},
};
/* NOLINTEND(bugprone-sizeof-expression) */

/* A note leads to the table without an export, and survives `strip`. It holds the distance. */
__asm__(".pushsection .note.weft, \"a\", @note\n"
        ".balign 4\n"
        ".long 5, 4, 1\n"
        ".asciz \"weft\"\n"
        ".balign 4\n"
        ".long weft_layout - .\n"
        ".popsection");

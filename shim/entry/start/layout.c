/* Tells `weft ps` and the gdb script where things are, so that they suit any build of the library.
 * scripts/weft_command/layout.py reads the table, from the memory of the process that it shows. */
#include <pthread.h>

#include "runtime/view.h"
#include "shim/calls/futex/condition.h"
#include "shim/core/call/call.h"
#include "shim/core/thread/binding.h"

#define PART_FIELD(part, type, field)             \
    "Thread." #field, sizeof(((type *)0)->field), \
        offsetof(Thread, parts.part) + offsetof(type, field)

/* NOLINTBEGIN(bugprone-sizeof-expression): some fields are pointers */
__attribute__((used)) const Fact weft_layout[] = {
    {FACT_VARIABLE(weft_is_active)},
    {FACT_FIELD(Thread, tid)},
    {FACT_FIELD(Thread, name)},
    {FACT_FIELD(Thread, clear_tid)},
    {PART_FIELD(binding, Binding, reasons)},
    {FACT_FIELD(Call, number)},
    {FACT_FIELD(Call, arg)},
    {FACT_FIELD(Call, thread)},
    {FACT_FIELD(Call, frame)},
    {FACT_FIELD(Waiter, condition)},
    {FACT_FIELD(pthread_mutex_t, __data.__owner)},
    {FACT_CONSTANT(sizeof(Thread))},
    {FACT_CONSTANT(CALL_CONDITION_WAIT)},
    {FACT_CONSTANT(SIGNAL_KICK)},
    {FACT_CONSTANT(FRAME_NUMBER)},
    {FACT_CONSTANT(SWITCH_SAVED)},
    {"", 0, (uintptr_t)sched_facts},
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

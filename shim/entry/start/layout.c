/* Tells the command and the gdb script where things are, so that they suit any build of the
 * library. scripts/weft_command/layout.py reads the table, from the memory of the process that it
 * shows. */
#include <pthread.h>

#include "runtime/view.h"
#include "shim/calls/futex/condition.h"
#include "shim/core/call/call.h"
#include "shim/core/thread/binding.h"
#include "shim/entry/trace/ended.h"

#define PART_FIELD(part, type, field)             \
    "Thread." #field, sizeof(((type *)0)->field), \
        offsetof(Thread, parts.part) + offsetof(type, field)

/* NOLINTBEGIN(bugprone-sizeof-expression): some fields are pointers */
__attribute__((used)) const Fact weft_layout[] = {
    {FACT_VARIABLE(weft_is_active)},
    {FACT_FIELD(Thread, tid)},
    {FACT_FIELD(Thread, name)},
    {FACT_FIELD(Thread, clear_tid)},
    {FACT_FIELD(Thread, stack_kib)},
    {PART_FIELD(binding, Binding, reasons)},
    {PART_FIELD(binding, Binding, cause)},
    {FACT_VARIABLE(bind_cause_names)},
    {FACT_VARIABLE(bind_cause_counts)},
    {FACT_FIELD(CauseName, name)},
    {FACT_CONSTANT(sizeof(CauseName))},
    {FACT_VARIABLE(ended_wanted_until)},
    {FACT_VARIABLE(ended_count)},
    {FACT_VARIABLE(ended_ring)},
    {FACT_FIELD(Ended, number)},
    {FACT_FIELD(Ended, at)},
    {FACT_FIELD(Ended, clear_tid)},
    {FACT_FIELD(Ended, stack_kib)},
    {FACT_FIELD(Ended, id)},
    {FACT_FIELD(Ended, name)},
    {FACT_CONSTANT(sizeof(Ended))},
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

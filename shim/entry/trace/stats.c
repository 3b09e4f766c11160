#include "shim/entry/trace/stats.h"

#include "runtime/view.h"
#include "shim/core/hidden/hidden.h"
#include "shim/core/thread/bind_cause.h"

static PER_RUN unsigned level;

void stats_set_level(unsigned wanted)
{
    level = wanted;
}

void stats_print(void)
{
    static PER_RUN atomic_flag is_done;
    if (!level || atomic_flag_test_and_set(&is_done))
        return;
    Stats stats = sched_stats();
    const struct {
        const char *label;
        uint64_t value;
    } fields[] = {
        {"weft: pid=", process_id},           {" procs=", sched_procs()},
        {" gs_made=", stats.gs_made},         {" peak_gs=", stats.peak_gs},
        {" peak_ms=", stats.peak_ms},         {" switches=", stats.switches},
        {" steals=", stats.steals},           {" handoffs=", stats.handoffs},
        {" preemptions=", stats.preemptions}, {" polls=", stats.polls},
        {" trapped_calls=", stats.traps},
    };
    char chars[640];
    Text line = TEXT_IN(chars);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        text_add_field(&line, fields[i].label, fields[i].value);
    if (level > 1) {
        text_add_field(&line, " delay_ns=", stats.delay);
        bind_causes_describe(&line);
    }
    text_add(&line, "\n");
    hidden_log(&line);
}

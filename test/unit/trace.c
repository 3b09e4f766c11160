#include "unit.h"

#include "runtime/mechanism/trace.h"
#include "shim/entry/trace/json.h"

SUITE(trace);

Test(trace, any_name_becomes_valid_text)
{
    static const struct {
        char name[17]; /* One is too long for a thread. */
        const char *text;
    } names[] = {
        {"q\"\\\t\x7f", "q\\u0022\\u005c\\u0009\\u007f"},
        {"\xc3\xa9\xe2\x82\xac\xf0\x9f\xa7\xb5", "\xc3\xa9\xe2\x82\xac\xf0\x9f\xa7\xb5"},
        {"\x80\xc0\xa2", "\\\\x80\\\\xc0\\\\xa2"},            /* stray, overlong */
        {"\xed\xa0\x80", "\\\\xed\\\\xa0\\\\x80"},            /* a surrogate */
        {"\xf4\x90\x80\x80", "\\\\xf4\\\\x90\\\\x80\\\\x80"}, /* past the last */
        {"fourteen bytes\xc3\xa9", "fourteen bytes\\\\xc3"},  /* cut short */
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char chars[128];
        Text text = TEXT_IN(chars);
        json_add_name(&text, names[i].name);
        cr_expect_str_eq(chars, names[i].text);
    }
}

static int visited;

static void describe(G *g, TraceLabel *label)
{
    label->id = (int)g->parks;
}

static void expect_next(unsigned p, const TraceEvent *event)
{
    REQUIRE(p == 0 && event->label.id == visited++ && event->end >= event->start);
}

static void record_runs(P *p, int first, int count)
{
    for (G g = {.parks = first}; count--; g.parks++) {
        trace_run_begin(p, &g);
        trace_run_end(p, STOP_YIELD);
    }
}

Test(trace, full_ring_drops_and_counts_the_newest)
{
    enum { RUNS = 50000 };
    static M m;
    static P p;
    sched.ps = &p;
    sched.p_count = 1;
    arch_cpu_install(&m.cpu);
    cr_assert(trace_enable(describe));

    record_runs(&p, 0, RUNS);
    trace_drain(0, expect_next);
    int kept = visited;
    cr_assert(kept > 0 && kept < RUNS);
    cr_assert_eq(trace_dropped(), RUNS - kept);

    record_runs(&p, kept, kept);
    trace_drain(0, expect_next);
    cr_assert_eq(visited, 2 * kept);
    cr_assert_eq(trace_dropped(), RUNS - kept);
}

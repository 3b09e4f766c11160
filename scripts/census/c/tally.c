/* The driver's interface, and the report. A line's place is given as a type or a variable and an
 * offset, which names.py turns into a field. */
#include "scripts/census/c/tally.h"

#include "scripts/census/c/census.h"
#include "shim/base/text.h"
#include "shim/core/thread/thread.h"

enum { LINES_REPORTED = 12, MAX_MAPPINGS = 1 << 16 };

/* A P takes part if it does at least the mean number of operations, divided by this. */
enum { LEAST_SHARE = 10 };

extern const char data_start[] __asm__("_DYNAMIC") __attribute__((visibility("hidden")));
extern const char data_end[] __asm__("_end") __attribute__((visibility("hidden")));

typedef struct Mapping {
    uintptr_t start, size;
} Mapping;

Tally tally;

static struct {
    uint64_t operations, by_p[MAX_PS], idle_cycles, looks;
    Nanos began, busy_before;
} period;

static Mapping *mappings;
static size_t mapping_count;

void tally_mapping(uintptr_t start, size_t size)
{
    if (mapping_count < MAX_MAPPINGS)
        mappings[mapping_count++] = (Mapping){start, size};
}

static bool is_worker(const Core *core)
{
    return core->m && core->m->kind == M_WORKER;
}

static void join_cycle(Core *core)
{
    uint64_t switches = PEEK(core->m->counters.switches);
    if (!core->looked_at || core->switches != switches) {
        period.idle_cycles++;
        core->looked_at = NULL;
        core->switches = switches;
    }
}

void tally_look(const P *p)
{
    Core *core = running.core;
    if (is_worker(core) && p != core->m->p) {
        join_cycle(core);
        period.looks += p != core->looked_at;
        core->looked_at = p;
    }
}

void tally_sleep(void)
{
    if (is_worker(running.core))
        join_cycle(running.core);
    running.core->looked_at = NULL;
}

void census_boot(unsigned processors)
{
    tally.processors = processors;
    if (!lines_init() || !(mappings = pages_map(MAX_MAPPINGS * sizeof *mappings)))
        die("the census is short of memory");
    cores_boot();
}

long census_time(void)
{
    return running.now;
}

void census_work(long nanoseconds)
{
    for (; nanoseconds > 0; nanoseconds -= MICROSECOND) {
        running.now += nanos_min(nanoseconds, MICROSECOND);
        core_pause();
    }
}

void census_count_operation(void)
{
    M *m = running.core->m;
    period.operations++;
    if (m && m->p)
        period.by_p[m->p->id]++;
    if (tally.follows_writes)
        lines_settle(cores_floor());
    core_pause();
}

unsigned census_working_ps(void)
{
    unsigned count = 0;
    for (unsigned id = 0; id < tally.processors; id++)
        count += period.by_p[id] &&
                 period.by_p[id] * LEAST_SHARE * tally.processors >= period.operations;
    return count;
}

static Nanos busy_time(void)
{
    Nanos total = 0;
    for (size_t i = 0; core_at(i); i++)
        total += core_at(i)->number ? core_cpu_time(core_at(i)) : 0;
    return total;
}

void census_restart(bool follows_writes)
{
    tally.follows_writes = follows_writes;
    lines_settle(cores_floor());
    lines_restart();
    period.idle_cycles = period.looks = period.operations = 0;
    for (size_t id = 0; id < MAX_PS; id++)
        period.by_p[id] = 0;
    period.began = running.now;
    period.busy_before = busy_time();
}

static bool place_in(Text *text, const char *type, const void *start, size_t size, uintptr_t at)
{
    if (at - (uintptr_t)start >= size)
        return false;
    text_add(text, ", \"type\": \"");
    text_add(text, type);
    text_add_field(text, "\", \"offset\": ", at - (uintptr_t)start);
    return true;
}

static bool place_by_type(Text *text, uintptr_t at)
{
    G *g;
    for (size_t i = 0; core_at(i); i++)
        if (core_at(i)->m && place_in(text, "M", core_at(i)->m, sizeof(M), at))
            return true;
    for (uint32_t i = 0; (g = g_at(i)); i++)
        if (place_in(text, "G", g, sizeof *g, at) ||
            place_in(text, "Thread", thread_of(g), sizeof(Thread), at))
            return true;
    return place_in(text, "M", m_leader(), sizeof(M), at);
}

static void place_by_pointer(Text *text, uintptr_t at)
{
    const Mapping *mapping = mappings + mapping_count;
    while (mapping > mappings && at - mapping[-1].start >= mapping[-1].size)
        mapping--;
    if (mapping-- == mappings)
        return;
    for (const uintptr_t *word = (void *)data_start; (char *)word < data_end; word++) {
        if (*word == mapping->start) {
            text_add_field(text, ", \"pointer\": ", (char *)word - library_start);
            text_add_field(text, ", \"offset\": ", at - mapping->start);
            return;
        }
    }
}

static void add_place(Text *text, uintptr_t at)
{
    Object object = at >> OBJECT_SHIFT;
    uintptr_t id = at % (1UL << OBJECT_SHIFT) / ARCH_CACHE_LINE;
    text_add_field(text, ", \"object\": ", object);
    if (object == FUTEX)
        at = id;
    else if (object != MEMORY)
        return;
    if (at >= (uintptr_t)library_start && at < (uintptr_t)data_end)
        text_add_field(text, ", \"variable\": ", at - (uintptr_t)library_start);
    else if (!place_by_type(text, at))
        place_by_pointer(text, at);
}

static void add_lines(Text *text, const char *label, bool only_crowded)
{
    const Line *hottest[LINES_REPORTED];
    size_t count = lines_hottest(hottest, LINES_REPORTED, only_crowded);
    text_add(text, label);
    for (size_t i = 0; i < count; i++) {
        text_add_field(text, i ? ", {\"transfers\": " : "{\"transfers\": ", hottest[i]->transfers);
        text_add_field(text, ", \"code\": ", hottest[i]->typical.code);
        add_place(text, hottest[i]->typical.address);
        text_add(text, "}");
    }
    text_add(text, "]");
}

void census_finish(void)
{
    static char chars[8192];
    Text text = TEXT_IN(chars);
    lines_settle(cores_floor());
    tally.follows_writes = false;
    text_add_field(&text, "{\"operations\": ", period.operations);
    text_add_field(&text, ", \"working_ps\": ", census_working_ps());
    text_add_field(&text, ", \"elapsed\": ", running.now - period.began);
    text_add_field(&text, ", \"busy\": ", nanos_max(0, busy_time() - period.busy_before));
    text_add_field(&text, ", \"transfers\": ", lines_traffic().transfers);
    text_add_field(&text, ", \"shared_locks\": ", lines_traffic().shared_locks);
    text_add_field(&text, ", \"idle_cycles\": ", period.idle_cycles);
    text_add_field(&text, ", \"looks\": ", period.looks);
    add_lines(&text, ", \"lines\": [", false);
    add_lines(&text, ", \"crowded_lines\": [", true);
    text_add(&text, "}\n");
    SYS(write, 1, text.chars, text.length);
    SYS(exit_group, 0);
}

#include "shim/base/topology.h"

#include "shim/base/text.h"

enum { PROCESSORS_MAX = 1024 };

/* One more than the first processor that has the same cache. */
static uint16_t caches[PROCESSORS_MAX];

typedef struct Reading {
    const char *directory;
    void (*visit)(const struct Reading *, unsigned processor);
    uint16_t cache;
} Reading;

/* A list such as "0-3,8". */
static void visit_list(const char *line, void *arg)
{
    const Reading *reading = arg;
    for (uint64_t first, last; text_read_number(&line, 10, &first); text_skip(&line, ",")) {
        if (!text_skip(&line, "-") || !text_read_number(&line, 10, &last))
            last = first;
        for (; first <= last && first < PROCESSORS_MAX; first++)
            reading->visit(reading, first);
    }
}

static void note_sharer(const Reading *reading, unsigned processor)
{
    caches[processor] = reading->cache;
}

static void read_sharers(const Reading *reading, unsigned processor)
{
    if (caches[processor])
        return;
    char chars[256];
    Text path = TEXT_IN(chars);
    text_add(&path, reading->directory);
    text_add_field(&path, "/cpu", processor);
    text_add(&path, "/cache/index3/shared_cpu_list");
    text_each_line(chars, visit_list, &(Reading){.visit = note_sharer, .cache = processor + 1});
}

bool topology_read(const char *directory)
{
    char chars[256];
    Text path = TEXT_IN(chars);
    text_add(&path, directory);
    text_add(&path, "/online");
    text_each_line(chars, visit_list, &(Reading){.directory = directory, .visit = read_sharers});
    for (size_t i = 1; i < PROCESSORS_MAX; i++)
        if (caches[i] && caches[i] != caches[0])
            return true;
    return false;
}

uint16_t topology_cache_of(unsigned processor)
{
    return processor < PROCESSORS_MAX ? caches[processor] : 0;
}

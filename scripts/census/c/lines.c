/* Writes wait in a calendar of slots, each TRANSFER_TIME long. A core's writes in one slot are
 * told, and so replayed, together. */
#include "scripts/census/c/lines.h"

enum { TABLE_BITS = 21, TABLE_LINES = 1 << TABLE_BITS, SLOTS = 128, SLOT_WRITES = 1 << 15 };

/* A line is crowded if one of this many of its transfers goes to a stranger. */
enum { STRANGER_ODDS = 10 };

static struct {
    Line *table;
    uint32_t *used; /* Indexes in the table. */
    size_t used_count;
    Write (*calendar)[SLOT_WRITES];
    uint32_t filled[SLOTS];
    Nanos first_slot;
    Traffic traffic;
} lines;

bool lines_init(void)
{
    lines.table = pages_map(TABLE_LINES * sizeof *lines.table);
    lines.used = pages_map(TABLE_LINES * sizeof *lines.used);
    lines.calendar = pages_map(SLOTS * sizeof *lines.calendar);
    return lines.table && lines.used && lines.calendar;
}

static Line *line_at(uintptr_t address)
{
    uintptr_t number = address / ARCH_CACHE_LINE + 1;
    size_t index = number * 0x9e3779b97f4a7c15 >> (64 - TABLE_BITS);
    while (lines.table[index].number && lines.table[index].number != number)
        index = (index + 1) % TABLE_LINES;
    if (!lines.table[index].number) {
        INVARIANT(lines.used_count < TABLE_LINES * 3 / 4);
        lines.table[index].number = number;
        lines.used[lines.used_count++] = index;
    }
    return &lines.table[index];
}

/* Boyer and Moore's majority vote. */
static void vote(Line *line, const Write *write)
{
    if (!line->votes)
        line->typical = *write;
    line->votes += line->typical.address == write->address ? 1 : -1;
}

static void move(Line *line, const Write *write)
{
    size_t rank = 0;
    while (rank < FEW_CORES - 1 && line->writers[rank] != write->core)
        rank++;
    if (line->writers[0]) {
        lines.traffic.transfers++;
        line->transfers++;
        line->to_strangers += line->writers[rank] && line->writers[rank] != write->core;
        vote(line, write);
    }
    for (; rank; rank--)
        line->writers[rank] = line->writers[rank - 1];
    line->writers[0] = write->core;
}

static void replay(const Write *write)
{
    Line *line = line_at(write->address);
    if (line->writers[0] != write->core)
        move(line, write);
    if (write->takes_lock) {
        lines.traffic.shared_locks += line->locker && line->locker != write->core;
        line->locker = write->core;
    }
}

static void replay_first_slot(void)
{
    size_t slot = lines.first_slot++ % SLOTS;
    for (uint32_t i = 0; i < lines.filled[slot]; i++)
        replay(&lines.calendar[slot][i]);
    lines.filled[slot] = 0;
}

void lines_write(Write write, Nanos when)
{
    Nanos ahead = nanos_max(0, nanos_min(when / TRANSFER_TIME - lines.first_slot, SLOTS - 1));
    size_t slot = (lines.first_slot + ahead) % SLOTS;
    if (lines.filled[slot] < SLOT_WRITES)
        lines.calendar[slot][lines.filled[slot]++] = write;
    else
        replay(&write);
}

void lines_settle(Nanos until)
{
    Nanos end = until / TRANSFER_TIME;
    for (int i = 0; i < SLOTS && lines.first_slot < end; i++)
        replay_first_slot();
    lines.first_slot = nanos_max(lines.first_slot, end);
}

void lines_restart(void)
{
    lines.traffic = (Traffic){0};
    for (size_t i = 0; i < lines.used_count; i++) {
        Line *line = &lines.table[lines.used[i]];
        line->transfers = line->to_strangers = line->votes = 0;
    }
}

Traffic lines_traffic(void)
{
    return lines.traffic;
}

bool line_is_crowded(const Line *line)
{
    return (uint64_t)line->to_strangers * STRANGER_ODDS >= line->transfers;
}

size_t lines_hottest(const Line **list, size_t most, bool only_crowded)
{
    size_t count = 0;
    for (size_t i = 0; i < lines.used_count; i++) {
        const Line *line = &lines.table[lines.used[i]];
        if (!line->transfers || (only_crowded && !line_is_crowded(line)))
            continue;
        size_t rank = count;
        count += count < most;
        for (; rank && list[rank - 1]->transfers < line->transfers; rank--)
            if (rank < most)
                list[rank] = list[rank - 1];
        if (rank < most)
            list[rank] = line;
    }
    return count;
}

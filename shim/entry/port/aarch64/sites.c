#include "shim/entry/port/aarch64/sites.h"

#include "shim/base/code.h"
#include "shim/base/libc.h"

/* Sites share an island whichever objects they are in. Site n has Stub n, and 0 is not used. */
typedef struct Group {
    struct Group *next;
    Stub *island; /* NULL in a Group of sites that have no stubs. */
    size_t end;   /* No site from here on is in use. */
    bool is_unsealed;
    Site sites[ISLAND_STUBS];
} Group;

static Group *groups;

/* A filter, by address modulo its size, for the megabytes that hold sites. */
enum { ZONE_SHIFT = 20, ZONES = 1 << 14 };
static _Atomic uint32_t zones[ZONES];

static _Atomic uint32_t *zone_of(uintptr_t address)
{
    return &zones[(address >> ZONE_SHIFT) % ZONES];
}

bool sites_may_be_in(Code code)
{
    uintptr_t at = (uintptr_t)code.start >> ZONE_SHIFT << ZONE_SHIFT;
    for (size_t n = 0; at < (uintptr_t)code.end && n < ZONES; at += 1 << ZONE_SHIFT, n++)
        if (*zone_of(at))
            return true;
    return false;
}

Site *sites_visit(Code code, unsigned kinds, void (*visit)(Site *, int), int arg)
{
    Site *last = NULL;
    for (Group *group = groups; group; group = group->next) {
        for (Site *site = group->sites; site < group->sites + group->end; site++) {
            if (site->kind & kinds && (uint8_t *)site->at >= code.start &&
                (uint8_t *)site->at < code.end) {
                last = site;
                if (visit)
                    visit(site, arg);
            }
        }
    }
    return last;
}

Site *site_find(const Instruction *at)
{
    return sites_visit((Code){(uint8_t *)at, (uint8_t *)(at + 1)}, SITE_ANY, NULL, 0);
}

static Code code_of(Stub *island)
{
    return (Code){(uint8_t *)island, (uint8_t *)island + ISLAND_SIZE};
}

static Stub *try_island(uintptr_t address, const Instruction *near)
{
    long island = SYS(mmap, address, ISLAND_SIZE, CODE_RIGHTS,
                      MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED_NOREPLACE : 0), -1);
    if (is_error(island))
        return NULL;
    if (arch_island_reaches((Stub *)island, near))
        return (Stub *)island;
    pages_unmap((void *)island, ISLAND_SIZE);
    return NULL;
}

/* Below the code before above it, where the program's heap may be about to grow. */
static Stub *map_island(const Instruction *near)
{
    uintptr_t middle = (uintptr_t)near & -(uintptr_t)ISLAND_SIZE;
    Stub *island = try_island(0, near);
    for (uintptr_t gap = ISLAND_SIZE; !island && gap < BRANCH_REACH && gap < middle;
         gap += ISLAND_SIZE)
        island = try_island(middle - gap, near);
    for (uintptr_t gap = BRANCH_REACH; !island && gap; gap -= ISLAND_SIZE)
        island = try_island(middle + gap, near);
    if (!island || (code_unseal(code_of(island)) && arch_island_open(island)))
        return island;
    pages_unmap(island, ISLAND_SIZE);
    return NULL;
}

static Site *free_site_in(Group *group)
{
    if (group->end && group->end < ISLAND_STUBS)
        return &group->sites[group->end];
    for (size_t n = 1; n < ISLAND_STUBS; n++)
        if (!group->sites[n].at)
            return &group->sites[n];
    return NULL;
}

/* `near` is NULL for a Group without stubs. */
static Group *find_group(const Instruction *near)
{
    for (Group *group = groups; group; group = group->next)
        if ((near ? group->island && arch_island_reaches(group->island, near) : !group->island) &&
            free_site_in(group))
            return group;
    Group *group = pages_map(sizeof *group);
    if (!group)
        return NULL;
    if (near && !(group->island = map_island(near))) {
        pages_unmap(group, sizeof *group);
        return NULL;
    }
    group->is_unsealed = near;
    group->next = groups;
    return groups = group;
}

Site *site_add(Instruction *at, SiteKind kind)
{
    Group *group = kind == SITE_DATA ? NULL : find_group(at);
    if (group && !group->is_unsealed && !(group->is_unsealed = code_unseal(code_of(group->island))))
        return NULL;
    if (!group && !(group = find_group(NULL)))
        return NULL;
    Site *site = free_site_in(group);
    size_t n = site - group->sites;
    *site = (Site){at, group->island ? group->island + n : NULL, *at, kind, 0, false};
    if (n >= group->end)
        group->end = n + 1;
    /* Code other than libc's may run on a small stack with no guard, as Go's does. */
    if (site->stub && kind != SITE_DETOUR)
        arch_stub_write(site->stub, group->island, at, !libc_holds((uintptr_t)at));
    ++*zone_of((uintptr_t)at);
    return site;
}

void site_forget(Site *site)
{
    --*zone_of((uintptr_t)site->at);
    *site = (Site){0};
}

bool site_is_patched(const Site *site)
{
    return *site->at == arch_stub_entry(site->stub, site->at);
}

void sites_settle(void)
{
    for (Group **link = &groups, *group; (group = *link);) {
        while (group->end && !group->sites[group->end - 1].at)
            group->end--;
        if (group->is_unsealed)
            code_protect(code_of(group->island), CODE_RIGHTS);
        group->is_unsealed = false;
        if (group->end) {
            link = &group->next;
            continue;
        }
        *link = group->next;
        if (group->island) {
            arch_island_close(group->island);
            pages_unmap(group->island, ISLAND_SIZE);
        }
        pages_unmap(group, sizeof *group);
    }
}

#include "shim/calls/threads/privileges.h"

#include <linux/prctl.h>

#include "shim/base/text.h"

enum { NOBODY = 65534, CAPABILITY_BITS = 64 };

/* What the kernel shows for any id that the user namespace does not map. */
static PER_RUN uint32_t overflow_user, overflow_group;

void privileges_init(void)
{
    overflow_user = text_number_in_file("/proc/sys/kernel/overflowuid", NOBODY);
    overflow_group = text_number_in_file("/proc/sys/kernel/overflowgid", NOBODY);
}

static long read_capabilities(int tid, struct __user_cap_data_struct *sets)
{
    return SYS(capget, &((struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, tid}),
               sets);
}

static void set_capabilities(const struct __user_cap_data_struct *sets)
{
    SYS(capset, &((struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}), sets);
}

void privileges_read(Privileges *privileges)
{
    uint32_t *users = privileges->users, *groups = privileges->groups;
    long errors = SYS(getresuid, &users[0], &users[1], &users[2]);
    errors |= SYS(getresgid, &groups[0], &groups[1], &groups[2]);
    errors |= privileges->extra_group_count = SYS(getgroups, NGROUPS_MAX, privileges->extra_groups);
    errors |= read_capabilities(0, privileges->capabilities);
    privileges->is_whole = errors >= 0;
    privileges->bounding_set = 0;
    for (int bit = 0; bit < CAPABILITY_BITS; bit++)
        privileges->bounding_set |= (uint64_t)(SYS(prctl, PR_CAPBSET_READ, bit) > 0) << bit;
    privileges->forgoes_new = SYS(prctl, PR_GET_NO_NEW_PRIVS) > 0;
}

void privileges_guess(Privileges *privileges, int tid)
{
    for (size_t i = 0; i < COUNT_OF(privileges->users); i++)
        privileges->users[i] = privileges->groups[i] = NOBODY;
    privileges->extra_group_count = 0;
    read_capabilities(tid, privileges->capabilities);
    privileges->bounding_set = 0;
    privileges->forgoes_new = true;
}

/* Each step needs a capability that a later one may drop. */
void privileges_assume(const Privileges *privileges)
{
    const uint32_t *users = privileges->users, *groups = privileges->groups;
    struct __user_cap_data_struct own[_LINUX_CAPABILITY_U32S_3] = {0};
    read_capabilities(0, own);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        own[i].effective = own[i].permitted;
    set_capabilities(own);
    for (int bit = 0; bit < CAPABILITY_BITS; bit++)
        if (!(privileges->bounding_set >> bit & 1))
            SYS(prctl, PR_CAPBSET_DROP, bit);
    SYS(setgroups, privileges->extra_group_count, privileges->extra_groups);
    SYS(setresgid, groups[0], groups[1], groups[2]);
    SYS(prctl, PR_SET_KEEPCAPS, true);
    SYS(setresuid, users[0], users[1], users[2]);
    SYS(prctl, PR_SET_KEEPCAPS, false);
    /* capset does nothing at all if it is asked for one capability too many. */
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        own[i].permitted &= privileges->capabilities[i].permitted;
        own[i].effective &= privileges->capabilities[i].effective;
        own[i].inheritable &= privileges->capabilities[i].inheritable;
    }
    set_capabilities(own);
    if (privileges->forgoes_new)
        SYS(prctl, PR_SET_NO_NEW_PRIVS, true);
}

void privileges_read_for_comparison(Privileges *privileges)
{
    privileges_read(privileges);
    privileges->file_user = SYS(setfsuid, UINT32_MAX);
    privileges->file_group = SYS(setfsgid, UINT32_MAX);
    for (int bit = 0; bit < CAPABILITY_BITS; bit++)
        privileges->ambient_set |=
            (uint64_t)(SYS(prctl, PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, bit) > 0) << bit;
}

static bool includes(const uint32_t *ids, long count, uint32_t id)
{
    while (count--)
        if (ids[count] == id)
            return true;
    return false;
}

static bool may_have_unmapped_id(const Privileges *privileges)
{
    return privileges->file_user == overflow_user || privileges->file_group == overflow_group ||
           includes(privileges->users, COUNT_OF(privileges->users), overflow_user) ||
           includes(privileges->groups, COUNT_OF(privileges->groups), overflow_group) ||
           includes(privileges->extra_groups, privileges->extra_group_count, overflow_group);
}

bool privileges_are_same(const Privileges *one, const Privileges *other)
{
    if (!one->is_whole || may_have_unmapped_id(one))
        return false;
    const char *end = (const char *)&one->extra_groups[one->extra_group_count];
    for (const char *a = (const char *)one, *b = (const char *)other; a < end; a++, b++)
        if (*a != *b)
            return false;
    return true;
}

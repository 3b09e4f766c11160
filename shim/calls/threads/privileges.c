#include "shim/calls/threads/privileges.h"

#include <linux/prctl.h>

enum { NOBODY = 65534, CAPABILITY_BITS = 64 };

static void read_capabilities(int tid, struct __user_cap_data_struct *sets)
{
    SYS(capget, &((struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, tid}), sets);
}

static void set_capabilities(const struct __user_cap_data_struct *sets)
{
    SYS(capset, &((struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}), sets);
}

void privileges_read(Privileges *privileges)
{
    uint32_t *users = privileges->users, *groups = privileges->groups;
    SYS(getresuid, &users[0], &users[1], &users[2]);
    SYS(getresgid, &groups[0], &groups[1], &groups[2]);
    /* Where these are refused, no thread can have made them differ from the effective ids. */
    users[3] = SYS(setfsuid, UINT32_MAX);
    groups[3] = SYS(setfsgid, UINT32_MAX);
    privileges->extra_group_count = SYS(getgroups, NGROUPS_MAX, privileges->extra_groups);
    read_capabilities(0, privileges->capabilities);
    privileges->bounding_set = privileges->ambient_set = 0;
    for (int bit = 0; bit < CAPABILITY_BITS; bit++) {
        privileges->bounding_set |= (uint64_t)(SYS(prctl, PR_CAPBSET_READ, bit) > 0) << bit;
        privileges->ambient_set |=
            (uint64_t)(SYS(prctl, PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, bit) > 0) << bit;
    }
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

bool privileges_are_same(const Privileges *one, const Privileges *other)
{
    if (one->extra_group_count < 0)
        return false;
    const char *end = (const char *)&one->extra_groups[one->extra_group_count];
    for (const char *a = (const char *)one, *b = (const char *)other; a < end; a++, b++)
        if (*a != *b)
            return false;
    return true;
}

/* Copying one kernel thread's privileges to another. Callable in a handler. */
#pragma once

#include <limits.h>
#include <linux/capability.h>

#include "runtime/sys.h"

typedef struct Privileges {
    uint32_t users[4], groups[4]; /* Real, effective, saved and for files. */
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
    uint64_t bounding_set, ambient_set;
    bool forgoes_new;
    long extra_group_count;
    uint32_t extra_groups[NGROUPS_MAX];
} Privileges;

/* The first reads the calling kernel thread's. The second is for one that may not be asked: it
 * gives the capabilities of `tid`, and the least of everything else. */
void privileges_read(Privileges *privileges);
void privileges_guess(Privileges *privileges, int tid);

/* The calling kernel thread takes them on, as far as it has the right to. */
void privileges_assume(const Privileges *privileges);

/* For two that privileges_read filled in zeroed memory. */
bool privileges_are_same(const Privileges *one, const Privileges *other);

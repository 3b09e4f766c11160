/* Copying one kernel thread's privileges to another, and comparing them. Callable in a handler. */
#pragma once

#include <limits.h>
#include <linux/capability.h>

#include "runtime/sys.h"

typedef struct Privileges {
    uint32_t users[3], groups[3]; /* Real, effective and saved. */
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
    uint64_t bounding_set;
    bool forgoes_new;
    bool is_whole;                  /* The kernel answered every question. */
    uint32_t file_user, file_group; /* These three are read only for a comparison. */
    uint64_t ambient_set;
    long extra_group_count;
    uint32_t extra_groups[NGROUPS_MAX];
} Privileges;

/* The first reads the calling kernel thread's. The second is for one that may not be asked: it
 * gives the capabilities of `tid`, and the least of everything else. */
void privileges_read(Privileges *privileges);
void privileges_guess(Privileges *privileges, int tid);

/* The calling kernel thread takes them on, as far as it has the right to. */
void privileges_assume(const Privileges *privileges);

/* At activation. */
void privileges_init(void);

/* Reads all that the calls for ids, groups and capabilities can change, into zeroed memory. A
 * seccomp filter may punish some of its calls. */
void privileges_read_for_comparison(Privileges *privileges);

/* Whether two such readings are surely of the same. */
bool privileges_are_same(const Privileges *one, const Privileges *other);

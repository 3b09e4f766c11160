/* The setuid family. */
#pragma once

#include "shim/core/call/call.h"

Handler sys_set_credentials;

/* For calls that always change one thread, such as capset. */
Handler sys_set_own_credentials;

Handler sys_landlock_restrict_self;

/* bind_new_thread, for a child that may inherit credentials which are its parent's own. */
bool credentials_bind_new_thread(Thread *child, Thread *parent, uint64_t unshared);

/* On a Thread that is ending: before and after its id becomes 0. */
void credentials_begin_exit(Thread *thread);
void credentials_note_exit(Thread *thread);

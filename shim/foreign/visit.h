/* A Thread's stay on its home for the length of a foreign call. Visits nest. */
#pragma once

#include "shim/gate/call.h"

/* These two run as the program does, with weft active or not, and keep errno. Pass visit_end what
 * visit_begin returned. */
bool visit_begin(void);
void visit_end(bool began_early);

/* Right after activation, as the program: a foreign call that made the first thread goes home. */
void visit_resume_early(void);

/* On a G. */
bool visit_is_under_way(void);

Handler sys_foreign_enter, sys_foreign_leave;

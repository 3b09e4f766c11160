/* What runs before and after a foreign call. */
#pragma once

#include <stdbool.h>

/* These two run as the program does, with weft active or not, and keep errno. Pass foreign_call_end
 * what foreign_call_begin returned. */
bool foreign_call_begin(void);
void foreign_call_end(bool began_early);

/* Right after activation, as the program: a foreign call that made the first thread goes home. */
void foreign_call_resume_early(void);

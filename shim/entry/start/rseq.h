/* Whether the program can find glibc's rseq areas, which it does through `__rseq_offset`. Both run
 * as the program does, while it has one thread, and keep `rseq_is_reachable` true to that. */
#pragma once

/* At load: has the loader tell of every later lookup, by dlsym or for a new object. */
void rseq_watch_lookups(void);

/* At activation: looks for an object that has imported it. */
void rseq_find_importers(void);

#pragma once

/* At load. A signal handler may post, and must not be the one to search the loader's list. */
void semaphore_prepare_exports(void);

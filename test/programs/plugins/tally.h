#pragma once

/* How often the calling thread has gone through this library's pthread_mutex_lock. */
long tally_of_locks(void);

/* Finding out how a call on a descriptor would wait. On the calling G. */
#pragma once

#include "shim/core/files/files.h"
#include "shim/core/thread/thread.h"

/* How long a call in one POLLER_ direction may wait: 0, the socket's time-out, FOREVER, or, if only
 * the blocking call itself can tell, PATIENCE_UNKNOWN. */
enum { PATIENCE_UNKNOWN = -1 };
Nanos files_patience(Thread *thread, File *file, unsigned direction);

/* Call before a socket gets a negative time-out. That ends calls at once, but reads back as none.
 */
void files_note_negative_timeout(Thread *thread, int fd);

/* Call before any socket gets a low-water mark, which a call that does not block ignores. */
void files_note_low_water(void);
bool files_has_low_water(Thread *thread, int fd);

/* An integer option of SOL_SOCKET, or 0. */
int files_socket_option(Thread *thread, int fd, int name);

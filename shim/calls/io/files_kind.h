/* Finding out what kind of file a descriptor is. On the calling G. */
#pragma once

#include "shim/core/files/files.h"
#include "shim/core/thread/thread.h"

/* Asks the kernel if it must. FILE_PLAIN is always a safe answer. */
FileKind files_kind(Thread *thread, File *file);

/* Whether the file may report an event only to the first who asks, as some under /proc and a perf
 * ring do. The netpoller must then not ask. Also for activation. */
bool files_reports_once(int fd);

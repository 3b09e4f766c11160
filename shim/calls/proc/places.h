/* Tells which of the process's own files under /proc something is, however it was reached. On a
 * borrowed stack. */
#pragma once

#include "shim/base/text.h"

enum { PATH_ROOM = 256 };

typedef enum PlaceKind {
    PLACE_NONE,
    PLACE_TASK_LIST,
    PLACE_FD_LIST,
    PLACE_THREAD_DIRECTORY,
    /* weft writes the text of these. */
    PLACE_COMM,
    PLACE_STAT,
    PLACE_STATUS,
    PLACE_SCHEDSTAT,
} PlaceKind;

typedef struct Place {
    PlaceKind kind;
    int tid;         /* The Thread that it describes. */
    bool is_process; /* It is in the process's directory, not in one of its list of tasks. */
} Place;

/* The kind that a file has if it has this name and lies in the right directory. Anywhere. */
PlaceKind place_kind_of_file(const char *name);

/* Whether `relative` leads anywhere from `prefix`, which is a path from `directory` that is empty
 * or ends in a slash. */
bool place_exists(int directory, const char *prefix, const char *relative);
bool place_is_task_list(int directory, const char *prefix);

/* Identifies `fd`, which is open on `path`. Unless `tid` is 0, `path` has `stand_in` for it. */
Place place_identify(int fd, int directory, const char *path, int tid, int stand_in);

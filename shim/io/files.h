/* What weft knows about each of the program's descriptors. On a G. */
#pragma once

#include "runtime/netpoll.h"
#include "shim/gate/call.h"

typedef enum FileKind {
    FILE_UNKNOWN,
    /* A call on these can be tried without blocking, with exactly the effect of a blocking one. */
    FILE_TCP,
    FILE_STREAM,   /* Any other stream socket. */
    FILE_DATAGRAM, /* Only receiving. */
    FILE_PIPE,
    FILE_COUNTER, /* eventfd and the like; only reading. */
    /* Calls on these are made for real. */
    FILE_PLAIN,
    FILE_TERMINAL,
    FILE_EPOLL,
    FILE_TASK_LIST,
    FILE_FD_LIST,
    FILE_THREAD_NAME,
    FILE_HEIR,
} FileKind;

enum { KNOWS_BLOCKING = 1, KNOWS_READ_TIMEOUT = 2, KNOWS_WRITE_TIMEOUT = 4 };

/* Written under poll.lock. */
typedef struct File {
    OWN_LINE PollDesc poll;
    _Atomic uint32_t generation; /* Moves whenever anything below may have ceased to be true. */
    _Atomic uint8_t kind;
    _Atomic bool seems_nonblocking; /* Only a hint: a real call is right either way. */
    _Atomic uint8_t knows;
    _Atomic uint16_t closers, holders;
    /* While this is the current era, no other descriptor or process has the file, so nothing can
     * change its mode unseen. */
    _Atomic uint32_t private_era;
    _Atomic uint32_t drained_at; /* One more than `edges` when it last had nothing left to read. */
    union {
        _Atomic Nanos timeouts[2];
        int tid; /* Of a FILE_THREAD_NAME. */
    };
} File;

bool files_init(void);

/* NULL if the number is out of range, memory is short, or the caller has a descriptor table of its
 * own. The second makes no room for it. */
File *files_get(int fd);
File *files_find(int fd);

/* Asks the kernel if it must. FILE_PLAIN is always a safe answer. */
FileKind files_kind(Thread *thread, File *file);
FileKind files_peek_kind(int fd);
void files_set_kind(int fd, FileKind kind, int tid);

/* How long a call in one POLLER_ direction may wait: 0, the socket's time-out, or FOREVER. */
Nanos files_patience(Thread *thread, File *file, unsigned direction);

/* For a descriptor that the program has just made, in a call that began in `era`. */
uint32_t files_era(void);
void files_note_new(int fd, FileKind kind, bool is_nonblocking, uint32_t era);

/* Call after the mode or a time-out may have changed. */
void files_note_change(int fd, bool seems_nonblocking);

/* Call before one file gets a second descriptor, and when any may reach another process. */
void files_note_duplicate(int fd);
void files_note_sharing(void);

/* Call before any socket gets a low-water mark, which a call that does not block ignores. */
void files_note_low_water(void);
bool files_has_low_water(Thread *thread, int fd);

/* An integer option of SOL_SOCKET, or 0. */
int files_socket_option(Thread *thread, int fd, int name);

/* Keeps the descriptor from being closed, for a moment. Returns false if that is under way. */
bool files_hold(File *file);
void files_release(File *file);

/* Joins a File's waits. Returns false if it cannot, or if the File, unless it is held, has changed
 * since `generation`. */
bool files_join(File *file, PollWait *wait, bool is_held, uint32_t generation, uint32_t edges);
void files_leave(PollWait *wait);

/* Bracket a call that closes the descriptor. Waits on it go on with an heir. */
void files_begin_close(File *file);
void files_end_close(File *file);

/* The first File from `fd` on that weft knows anything about, or NULL. */
File *files_next_known(unsigned fd);

/* The table of what weft knows about each of the program's descriptors. On a G. */
#pragma once

#include "runtime/netpoll.h"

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
    FILE_OPENED,  /* By its name, and so one of the kinds below, or plain. */
    FILE_WAITING, /* A FIFO, socket or counter on which a try would not be exact. */
    FILE_TERMINAL,
    FILE_EPOLL,
    FILE_DUPLICATE,
} FileKind;

/* Each of these is also true of FILE_UNKNOWN. */
static inline bool kind_is_stream_socket(FileKind kind)
{
    return kind <= FILE_STREAM;
}

static inline bool kind_is_socket(FileKind kind)
{
    return kind <= FILE_DATAGRAM;
}

static inline bool kind_can_be_tried(FileKind kind)
{
    return kind < FILE_PLAIN;
}

enum { KNOWS_BLOCKING = 1, KNOWS_READ_TIMEOUT = 2, KNOWS_WRITE_TIMEOUT = 4 };

/* Written under poll.lock. */
typedef struct File {
    OWN_LINE PollDesc poll;
    _Atomic uint32_t generation; /* Moves whenever anything below may have ceased to be true. */
    _Atomic uint8_t kind;
    _Atomic bool seems_nonblocking; /* Only a hint: a real call is right either way. */
    _Atomic uint8_t knows;
    uint8_t reuses; /* How often the number has gone to a new file, as far as weft has seen. */
    _Atomic uint16_t closers, holders;
    /* While this is the current era, no other descriptor or process has the file, so nothing can
     * change its mode unseen. */
    _Atomic uint32_t private_era;
    _Atomic uint32_t drained_at; /* One more than `edges` when it last had nothing left to read. */
    _Atomic uint32_t uses; /* A hint: how many transfers it has had, and later which pipe it is. */
    _Atomic Nanos timeouts[2];
} File;

bool files_init(void);

/* NULL if the number is out of range, memory is short, or the caller has a descriptor table of its
 * own. The second makes no room for it. */
File *files_get(int fd);
File *files_find(int fd);

/* The first File from `fd` on that weft knows anything about, or NULL. */
File *files_next_known(unsigned fd);

FileKind files_peek_kind(int fd);
void files_set_kind(int fd, FileKind kind);

/* For a descriptor that the program has just made, in a call that began in `era`. */
uint32_t files_era(void);
void files_note_new(int fd, FileKind kind, bool is_nonblocking, uint32_t era);
void files_note_opened(int fd);

/* Call for a number that the program has been given, or is about to ask for. */
void files_make_way(long fd);

/* Call before a filter covers weft's own kernel threads, which then can move nothing. */
void files_make_way_for_good(void);

/* Call after the mode or a time-out may have changed. */
void files_note_change(int fd, bool seems_nonblocking);

/* Call before one file gets a second descriptor, and when any may reach another process. */
void files_note_duplicate(int fd);
void files_note_sharing(void);

/* Call when something that does not pass the gate, such as io_uring, may begin to close
 * descriptors. What weft knows of a number may then be of a file that has gone. */
void files_note_unseen_closes(void);
bool files_may_close_unseen(void);

/* Whether nothing can have changed the file's mode unseen. */
bool files_is_private(File *file);

/* Returns with the lock held if nothing has happened to the File since `generation`. */
bool files_lock_if_current(File *file, uint32_t generation);

/* With the lock held. It starts a new generation. */
void files_forget_mode(File *file, bool seems_nonblocking);

/* The system calls that a blocking call is made of. They reach the file that it began with, even
 * after its descriptor has been closed or replaced. On the calling G. */
#pragma once

#include "shim/core/call/call.h"
#include "shim/core/files/files.h"

typedef struct Blocking Blocking;

struct Blocking {
    Call *call;
    File *file;
    /* Returns -EAGAIN to wait for more. With `may_block`, it makes the plain blocking call. A
     * filter may judge that, so under one it must be the kind that the program made. */
    long (*attempt)(Blocking *blocking, bool may_block);
    PollWait *wait; /* Once it has joined. */
    uint32_t edges; /* As they were before the attempt in hand. */
    uint8_t direction;
    bool is_exclusive;    /* It uses up what it finds, so one such call at a time is woken. */
    bool skips_first;     /* The File is known to have had nothing since its last event. */
    bool may_miss_events; /* Then it also tries again from time to time. */
    bool heeds_new_mode;  /* An event or a signal ends it if O_NONBLOCK has been set meanwhile. */
    bool may_be_direct;   /* Its blocking call can be cut and made again with no trace. */
    bool serves_clients; /* Threads that wait here together are a pool that other processes wake. */
    /* Set it if an attempt can do part of the work: the rest must then go to the same file. */
    bool is_held;
};

/* Gives up the hold that `is_held` asked for. */
void blocking_release(Blocking *blocking);

/* These bracket one system call, and give its descriptor. */
int blocking_begin_try(Blocking *blocking, bool may_block);
void blocking_end_try(Blocking *blocking);

/* How an attempt that may block makes its call. */
CallKind blocking_kind(const Blocking *blocking);

/* One such call, with the descriptor as its first argument. */
long blocking_call(Blocking *blocking, long number, long args[6], bool may_block);

/* The conditions that poll reports at once. */
long blocking_poll(Blocking *blocking, short events);

/* The integer that an ioctl, or an option of SOL_SOCKET, gives; or 0. */
int blocking_ask(Blocking *blocking, unsigned long request);
int blocking_option(Blocking *blocking, int name);

/* Whether O_NONBLOCK is set now. */
bool blocking_is_nonblocking(Blocking *blocking);

/* Whether an end of file, an error or urgent data has ever been reported. */
bool blocking_was_unusual(const Blocking *blocking);

/* Whether the connection has failed. Unlike a transfer, asking does not use the error up. */
bool blocking_has_failed(Blocking *blocking);

/* Whether the descriptor still has the number that the call began with. */
bool blocking_is_in_place(const Blocking *blocking);

/* Whether a filter has come to cover the Thread during the call. It may forbid any question. */
bool blocking_is_filtered(const Blocking *blocking);

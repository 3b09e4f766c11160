/* A seed picks a sequence of moves. The first thread, the director, gives each to an idle actor,
 * waits until all have come to rest, and prints what they noted. A call that blocks stays blocked
 * while later moves are made. No move is made whose outcome the kernel leaves to a race. */
#pragma once

#include "test/programs/support/common.h"

enum { ACTORS = 6 };

typedef enum { ABSENT, IDLE, BUSY, ENDED } Stage;

/* What a move waits for, so that later ones can keep out of races with it. Cleared when it ends. */
typedef struct {
    bool is_brief;       /* Only its time-out can end it, and the director waits for that. */
    bool is_on_epoll;    /* It watches whatever is registered. */
    unsigned signals;    /* Blocked ones that it would take. */
    unsigned joined;     /* A bit for each actor. */
    unsigned words;      /* Futexes on which it may be queued. */
    unsigned used, seen; /* Slots that it transfers on, and that it polls. */
    uint64_t used_channels;
} Claims;

typedef struct {
    _Atomic Stage stage;
    pthread_t thread;
    _Atomic pid_t id;
    sem_t turn;
    bool is_detached;
    unsigned blocked; /* Its mask between moves. */
    Claims claims;
    char notes[16 * KIB];
} Actor;

extern Actor actors[ACTORS];
extern __thread Actor *self;
#define FOR_EACH_ACTOR(actor) for (Actor * (actor) = actors; (actor) < actors + ACTORS; (actor)++)

static inline bool is_alive(const Actor *actor)
{
    return actor->stage == IDLE || actor->stage == BUSY;
}

/* Returns false, with nothing done, if it does not apply. It draws random numbers and looks at
 * other actors only before it wakes any. */
typedef bool Move(void);
Move thread_move, signal_move, futex_move, lock_move, descriptor_move, transfer_move, poll_move;

/* director.c */
long random_below(long bound);
#define ONE_IN(count) (random_below(count) == 0)
#define PICK(array) ((array)[random_below(COUNT_OF(array))])
void make_move(void);

/* A time-out in milliseconds. The first actor never gets a lasting one, so some move can be made.
 */
enum { AT_ONCE = 0, BRIEF = 1, DISTANT = 3600 * 1000, NEVER = -1 };
int pick_patience(void);
#define TIME_OUT(patience) \
    ((patience) == NEVER ? NULL : (struct timespec[]){to_timespec((patience)*MS)})
#define DEADLINE(clock, patience) \
    ((patience) == NEVER ? NULL : (struct timespec[]){deadline_in(clock, (patience)*MS)})

/* transcript.c. Notes are safe in handlers, since no signal comes while one is being made. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
long note_result(long result); /* or errno, if it is -1 */
int note_error(int error);
void transcript_follow(const char *path);
bool transcript_lacks_notes(void);
void transcript_begin_step(long step);
void transcript_end_step(void);

/* rest.c */
void rest_start(void); /* returns in a child process */
void rest_await(void);

/* threads.c */
int actor_start(Actor *actor, bool is_detached);

/* signals.c. A set has a bit for each of the signals that moves use. */
void signals_start(void);
unsigned signals_blocked(void);
unsigned signals_pick_mask(sigset_t *mask); /* opens some more, and claims them */

/* locks.c */
void locks_start(void);
void locks_abandon(void);

/* descriptors.c. A channel is a pipe, a pair of sockets or the like, and a slot holds one end. */
enum { SLOTS = 10, FIRST_FD = 100 };
typedef enum { CLOSED, PIPE, EVENTFD, STREAM, DATAGRAM, TCP, LISTENER } Kind;
typedef struct {
    Kind kind;
    uint64_t channel; /* One bit, or none if it is closed. */
} Slot;

extern Slot slots[SLOTS];
extern uint64_t registered_channels;
int pick_slot(void); /* seldom a closed one */
bool channel_is_used(uint64_t channel);
bool channel_is_awaited(uint64_t channel); /* used or polled */

/* polls.c */
void polls_start(void);

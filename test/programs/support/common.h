/* What the test programs share. Every helper fails the case rather than return an error. */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifndef __cplusplus
#include <stdatomic.h>
#else
extern "C" {
#endif

#include "case.h"

#define UNUSED __attribute__((unused))
#define KIB 1024L
#define MIB (KIB * KIB)
#define PAGE ((long)getpagesize())
#define LARGEST_PAGE (64 * KIB)

long number_from_environment(const char *name);

/* threads.c. Each thread first checks that it is a G exactly if the run is under weft. */
enum { SEVERAL = 6 /* more than any test's Ps */, MANY = 200 };
typedef void Body(long argument);
typedef struct {
    pthread_t *threads;
    long size;
} Crowd;

void check_thread_id(pid_t id);
pthread_t thread_start(Body *body, long argument);
pthread_t thread_start_with(const pthread_attr_t *attributes, Body *body, long argument);
void *thread_join(pthread_t thread);
void thread_run(Body *body, long argument);
Crowd crowd_start(long size, Body *body); /* each body gets its index */
void crowd_join(Crowd crowd);
void crowd_run(long size, Body *body);
void make_first_thread(void);
void semaphore_take(sem_t *semaphore); /* whatever signals come */
void spinners_start(long count);       /* threads that make no calls; returns once all run */
void spinners_stop(void);
void reschedule(void); /* lets the caller lose its kernel thread and resume on another */

/* time.c. Times are in nanoseconds. */
#define MS 1000000L
#define SECOND (1000 * MS)
#define AWAIT(condition) \
    while (!(condition)) \
    nap(MS)

long clock_read(clockid_t clock);
struct timespec to_timespec(long time);
struct timespec deadline_in(clockid_t clock, long delay);
void check_reached(clockid_t clock, struct timespec deadline);
void nap(long duration);
void burn(long thread_cpu_time);
/* Makes it likely that other threads have blocked. A case must pass even if they have not. */
void settle(void);

/* signals.c. Handlers always get SA_SIGINFO. */
typedef void Handler(int signal, siginfo_t *info, void *context);

void handle(int signal, Handler *handler, int flags);
Handler do_nothing;
sigset_t set_of(int signal);
void block(int signal);
void unblock(int signal);
bool is_blocked(int signal);
bool is_pending(int signal);
siginfo_t accept_signal(int signal); /* which must be blocked */

/* descriptors.c */
typedef struct {
    int reader, writer;
} Channel;

Channel pipe_channel(void);
Channel socket_channel(void);
Channel terminal_channel(void); /* the reader is the terminal, the writer its keyboard */
Channel tcp_channel(void);
int listener_open(void);
int listener_connect(int listener);
int file_open(long size);
int fifo_create(void); /* an O_PATH descriptor, for reopen */
int reopen(int fd, int flags);
int epoll_watching(int fd, uint32_t events); /* a new instance; its event's data is `fd` */
void send_byte(int fd, char byte);
char receive_byte(int fd);
void drain(int fd, long size);
long bytes_queued(int fd);
short await_events(int fd, short events);
long count_open_descriptors(void); /* as /proc lists them */

/* processes.c */
pid_t child_start(Body *body, long argument); /* forks; the child exits 0 after the body */
pid_t scenario_start(const char *name, bool keep_weft);
__attribute__((noreturn)) void scenario_exec(const char *name);
int child_status(pid_t child);
void child_join(pid_t child);
void *shared_memory(long size);
void drop_root(void);
long count_processors(void); /* that the caller may use */
enum { NOBODY = 65534 };

/* procfs.c */
__attribute__((format(printf, 1, 2))) const char *read_text(const char *path_format, ...);
long field_of(const char *text, const char *name);
long own_status(const char *name);
void await_asleep(pid_t thread);
/* Returns once the body has blocked in the call that directly follows its announce_call. */
pthread_t start_blocked(Body *body, long argument);
void announce_call(void);
long count_kernel_threads(void);
void check_few_kernel_threads(void);
/* The kernel's own view: call it from another process. */
long sum_over_tasks(pid_t process, long (*measure)(const char *status));

/* machine_ARCH.c. First, system calls that bypass libc, returning the kernel's result. */
typedef long RawCall(long number, long first, long second, long third, long fourth);

RawCall inline_call;
RawCall *generate_call(void); /* in anonymous memory, as a JIT's code is */
long start_raw_thread(void);  /* which libc knows nothing of, and which waits for ever */
/* Such a thread that stores what a vector register held for its parent, which is `value`, and
 * exits. */
void copy_through_raw_thread(void *stack_top, long value, volatile long *copy);
void run_bad_instruction(long unused);
extern const bool division_by_zero_faults, handlers_inherit_rounding;
extern const char condition_version[]; /* of pthread_cond_wait */
extern const size_t hook_size; /* of weft's jump at the start of libc's own pthread_create */
uintptr_t context_sp(const void *context);
void context_set_result(void *context, long result);

/* Bytes among the program's code that look like a system call, and the same bytes elsewhere. */
enum { LOOKALIKE_SIZE = 8 };
extern const unsigned char data_among_code[], lookalike[LOOKALIKE_SIZE];

/* A debugger's breakpoint, and where it goes to come just before the call in a libc wrapper. */
extern const unsigned char breakpoint[];
extern const size_t breakpoint_size;
unsigned char *find_load_of_number(unsigned char *wrapper);

/* Stores to `address`, which must fault, after noting what a tracer should then see. */
typedef struct {
    uintptr_t pc, sp, marker;
} CrashSite;

void crash_at(uintptr_t address, CrashSite *expected);
CrashSite read_crash_site(pid_t tracee);

#ifdef __cplusplus
}
#endif

/* Plain pthread workloads. They know nothing of weft, so one binary measures both sides.
 * Each checks its own result and returns one cost, in nanoseconds unless it says otherwise. */
#pragma once

#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#define CHECK(ok) ((ok) ? (void)0 : err(1, "%s:%d: %s", __FILE__, __LINE__, #ok))

enum { CACHE_LINE = 64, NS_PER_S = 1000000000 };

/* The command line's SIZE. Each workload says what it counts. */
extern long size;

/* support.c */
typedef struct Thread Thread;
typedef void Body(long index);
double clock_ns(clockid_t clock);
void *allocate(long count, size_t bytes);
/* Computes for about 2 ns a step. */
void work(long steps);
double per(double total, long operations);
double percentile(double *values, long count, long percent);
/* Runs body(0) to body(count - 1), each on a thread of its own with default attributes. */
Thread *start_threads(long count, Body *body);
void join_threads(Thread *threads, long count);
/* Does both, and returns the time taken. */
double run_threads(long count, Body *body);

/* loopback.c. A `type` is SOCK_STREAM or SOCK_DGRAM. */
enum { MESSAGE = 64 };
/* Returns a server's socket on a free port. */
int open_server(int type, long *port);
int connect_to(int type, long port);
void send_request(int fd);
void check_reply(int fd);
/* Sends one request back. Returns false once the client has left. */
bool echo_request(int fd);

/* sync.c */
double bench_handoff(void);
double bench_ring(void);
double bench_queue(void);
double bench_mutex(void);

/* threads.c */
/* Returns the time for each thread. */
double spawn_batches(long batches);
/* Returns once they all wait. */
Thread *park_threads(long count);
double bench_spawn(void);
double bench_sleep(void);
double bench_parked(void);
double bench_startup(void);
double bench_activation(void);

/* busy.c */
double bench_compute(void);
double bench_phases(void);
double bench_latency(void);
double bench_file(void);

/* echo.c */
double bench_echo(void);
double bench_echo_epoll(void);
double bench_echo_client(void);

/* scaling.c */
double bench_scale_spawn(void);
double bench_scale_wake(void);
double bench_scale_timer(void);

/* Signals that the program handles. */
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pattern.h"

static atomic_long handled;
static char *page;

static void count_signal(int number UNUSED)
{
    handled++;
}

static void raise_signal(long me UNUSED)
{
    CHECK(raise(SIGUSR1) == 0);
}

static void signal_process(long me UNUSED)
{
    long before = handled;
    CHECK(kill(getpid(), SIGUSR1) == 0);
    while (handled == before)
        sched_yield();
}

static double counting(void)
{
    signal(SIGUSR1, count_signal);
    double cost = repeat_body();
    CHECK(handled == shape->threads * shape->rounds);
    return cost;
}

static void mend_page(int number UNUSED)
{
    mprotect(page, 1, PROT_WRITE);
}

static void fault(long me UNUSED)
{
    CHECK(mprotect(page, 1, PROT_NONE) == 0);
    *(volatile char *)page = 1;
}

static double mending(void)
{
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, mend_page);
    return repeat_body();
}

const Pattern signal_patterns[] = {
    {"thread_signal", counting, raise_signal, .threads = 1, .rounds = 100000},
    {"process_signal", counting, signal_process, .threads = 1, .rounds = 10000},
    {"handled_fault", mending, fault, .threads = 1, .rounds = 50000},
    {0},
};

/* Every register, and the memory below the stack pointer, outlives a switch of threads. */
#include "machine/registers.h"
#include "support/common.h"

static Channel ring[SEVERAL];

/* On x86-64 the first calls trap, and later ones take a patch. */
static void call_in_turn(long seat)
{
    struct timespec moment = {0, 1000};
    char token;
    for (unsigned lap = 0; lap < 100; lap++) {
        unsigned seed = lap * SEVERAL + seat;
        check_call(seed, SYS_read, (long[]){ring[seat].reader, (long)&token, 1}, 1);
        send_byte(ring[(seat + 1) % SEVERAL].writer, token);
        check_call(seed, SYS_nanosleep, (long[]){(long)&moment, 0, 0}, 0);
        check_call(seed, SYS_sched_yield, (long[]){0, 0, 0}, 0);
        check_call(seed, SYS_close, (long[]){-1, 0, 0}, -EBADF);
    }
}

CASE(survive_blocking_calls)
{
    for (int i = 0; i < SEVERAL; i++)
        ring[i] = socket_channel();
    send_byte(ring[0].writer, 'x');
    crowd_run(SEVERAL, call_in_turn);
}

static atomic_int arrived;
static size_t untouched_below_stack;

static void spin_with_state(long index)
{
    arrived++;
    check_spin(index, untouched_below_stack);
}

static void spin_several(int signal)
{
    Crowd crowd = crowd_start(SEVERAL, spin_with_state);
    AWAIT(arrived == SEVERAL);
    for (int i = 0; i < 2 * SEVERAL; i++) {
        settle();
        if (signal)
            pthread_kill(crowd.threads[i % SEVERAL], signal);
    }
    end_spins();
    crowd_join(crowd);
}

CASE(survive_preemption)
{
    untouched_below_stack = STATE_BELOW_STACK_SIZE;
    spin_several(0);
}

static void overwrite_state(int signal, siginfo_t *info UNUSED, void *context UNUSED)
{
    check_call(signal, SYS_sched_yield, (long[]){0, 0, 0}, 0);
}

CASE(survive_handlers)
{
    untouched_below_stack = red_zone;
    handle(SIGUSR1, overwrite_state, 0);
    spin_several(SIGUSR1);
}

/* Makes the moves that DIFFERENTIAL_SEED describes. DIFFERENTIAL_FOLLOW names the output of a run
 * on kernel threads, which a run under weft needs: see rest.c. */
#include "differential.h"

enum { STEPS = 400 };

static Move *const families[] = {thread_move,     signal_move,   futex_move, lock_move,
                                 descriptor_move, transfer_move, poll_move};
/* Drawn from the families, so that each seed dwells on some and leaves others out. */
static Move *repertoire[12] = {thread_move, signal_move, descriptor_move, transfer_move};
static uint64_t state;

/* SplitMix64, for which neighbouring seeds give unrelated sequences. */
long random_below(long bound)
{
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (long)((bits ^ bits >> 31) % bound);
}

int pick_patience(void)
{
    static const int choices[] = {AT_ONCE, BRIEF, DISTANT, DISTANT, NEVER, NEVER, NEVER};
    int patience = choices[random_below(self == actors ? 2 : COUNT_OF(choices))];
    self->claims.is_brief = patience == AT_ONCE || patience == BRIEF;
    return patience;
}

void make_move(void)
{
    while (!PICK(repertoire)())
        self->claims = (Claims){0};
}

SCENARIO(moves)
{
    state = number_from_environment("DIFFERENTIAL_SEED");
    for (long i = 0; i < COUNT_OF(repertoire); i++)
        if (!repertoire[i])
            repertoire[i] = PICK(families);
    transcript_follow(getenv("DIFFERENTIAL_FOLLOW"));
    rest_start();
    signals_start();
    locks_start();
    polls_start();
    CHECK_EQ(actor_start(actors, true), 0);
    rest_await();
    for (long step = 1; step <= STEPS; step++) {
        Actor *actor = &PICK(actors);
        while (actor->stage != IDLE)
            actor = &PICK(actors);
        transcript_begin_step(step);
        actor->stage = BUSY;
        MUST(sem_post(&actor->turn));
        rest_await();
        transcript_end_step();
    }
}

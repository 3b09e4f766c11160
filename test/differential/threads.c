/* The life of an actor, and the moves that act on it. */
#include "differential.h"

Actor actors[ACTORS];
__thread Actor *self;

static void end(void *unused UNUSED)
{
    locks_abandon();
    self->claims = (Claims){0};
    self->stage = self->is_detached ? ABSENT : ENDED;
    note("ends");
}

static void *act(void *actor)
{
    self = actor;
    self->id = gettid();
    check_thread_id(self->id);
    pthread_cleanup_push(end, NULL);
    for (;;) {
        self->blocked = signals_blocked();
        semaphore_take(&self->turn);
        make_move();
        self->claims = (Claims){0};
        self->stage = IDLE;
    }
    pthread_cleanup_pop(false);
}

int actor_start(Actor *actor, bool is_detached)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (is_detached)
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    MUST(sem_init(&actor->turn, 0, 0));
    actor->is_detached = is_detached;
    actor->stage = IDLE;
    int error = pthread_create(&actor->thread, &attributes, act, actor);
    pthread_attr_destroy(&attributes);
    return error;
}

static bool is_joinable(const Actor *target)
{
    FOR_EACH_ACTOR (actor)
        if (actor->claims.joined >> (target - actors) & 1)
            return false;
    return target->stage != ABSENT && !target->is_detached;
}

static bool create(Actor *target)
{
    if (target->stage != ABSENT)
        return false;
    bool is_detached = ONE_IN(4);
    note("create T%td detached=%d", target - actors, is_detached);
    note_error(actor_start(target, is_detached));
    return true;
}

static bool join(Actor *target)
{
    if (!is_joinable(target))
        return false;
    int patience = pick_patience();
    void *result;
    self->claims.joined = 1U << (target - actors);
    note("join T%td patience=%d", target - actors, patience);
    if (!note_error(
            pthread_timedjoin_np(target->thread, &result, DEADLINE(CLOCK_REALTIME, patience)))) {
        note("result %ld", (long)result);
        target->stage = ABSENT;
    }
    return true;
}

static bool detach(Actor *target)
{
    if (!is_joinable(target) || !ONE_IN(3))
        return false;
    note("detach T%td", target - actors);
    note_error(pthread_detach(target->thread));
    target->is_detached = true;
    if (target->stage == ENDED)
        target->stage = ABSENT;
    return true;
}

static bool stop(Actor *target)
{
    if (!is_alive(target) || target == actors || (target->stage == IDLE && !ONE_IN(4)))
        return false;
    /* glibc's own accesses would race with the release of a detached thread's stack. */
    if (target->is_detached && target != self)
        return false;
    note("%s T%td", target == self ? "exit" : "cancel", target - actors);
    if (target == self)
        pthread_exit((void *)random_below(100));
    note_error(pthread_cancel(target->thread));
    return true;
}

static bool name(Actor *target)
{
    static const char *const names[] = {"", "a", "two words", "(fifteen) bytes",
                                        "sixteen bytes..."};
    if (!is_alive(target) || !ONE_IN(3))
        return false;
    char seen[16] = "";
    if (ONE_IN(2)) {
        const char *chosen = PICK(names);
        note("name T%td '%s'", target - actors, chosen);
        note_error(pthread_setname_np(target->thread, chosen));
    }
    note_error(pthread_getname_np(target->thread, seen, sizeof seen));
    note("T%td is named '%s'", target - actors, seen);
    return true;
}

bool thread_move(void)
{
    static bool (*const moves[])(Actor *) = {create, create, create, join, detach, stop, name};
    Actor *target = &PICK(actors);
    return PICK(moves)(target);
}

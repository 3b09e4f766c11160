/* Moves that send, block, handle and wait for signals. The director blocks them all. */
#include "differential.h"

#include <sys/signalfd.h>

/* The last three are among those that weft uses itself. */
static const int signals[] = {SIGUSR1, SIGUSR2, SIGPIPE, SIGTERM, 40, 41, SIGPWR, SIGSYS, SIGBUS};
enum { EVERY = (1 << COUNT_OF(signals)) - 1 };

static int signal_fds[ACTORS];

static sigset_t to_set(unsigned bits)
{
    sigset_t set;
    sigemptyset(&set);
    for (long i = 0; i < COUNT_OF(signals); i++)
        if (bits >> i & 1)
            sigaddset(&set, signals[i]);
    return set;
}

static unsigned to_bits(const sigset_t *set)
{
    unsigned bits = 0;
    for (long i = 0; i < COUNT_OF(signals); i++)
        bits |= (unsigned)sigismember(set, signals[i]) << i;
    return bits;
}

unsigned signals_blocked(void)
{
    sigset_t set;
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, NULL, &set), 0);
    return to_bits(&set);
}

/* It blocks no more, or two waits that ended together could race for a pending signal. */
unsigned signals_pick_mask(sigset_t *mask)
{
    self->claims.signals = random_below(EVERY + 1);
    *mask = to_set(self->blocked & ~self->claims.signals);
    return to_bits(mask);
}

static void note_signal(int signal, int code, pid_t sender, uid_t user, int value)
{
    note("signal %d code=%d own_pid=%d own_uid=%d value=%d", signal, code, sender == getpid(),
         user == getuid(), value);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    stack_t stack;
    MUST(sigaltstack(NULL, &stack));
    note_signal(signal, info->si_code, info->si_pid, info->si_uid, info->si_int);
    note("handler mask=%#x saved=%#x stack_flags=%d on_altstack=%d", signals_blocked(),
         to_bits(&((ucontext_t *)context)->uc_sigmask), stack.ss_flags,
         (uintptr_t)&stack - (uintptr_t)stack.ss_sp < stack.ss_size);
}

void signals_start(void)
{
    sigset_t all = to_set(EVERY);
    CHECK_EQ(pthread_sigmask(SIG_SETMASK, &all, NULL), 0);
    for (long i = 0; i < COUNT_OF(signals); i++)
        handle(signals[i], on_signal, ONE_IN(2) ? SA_RESTART : 0);
    for (long i = 0; i < ACTORS; i++)
        signal_fds[i] = MUST(signalfd(-1, &all, 0));
}

static bool set_action(void)
{
    static const int flags[] = {SA_RESTART, SA_ONSTACK, SA_NODEFER};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, old;
    int signal = PICK(signals);
    action.sa_mask = to_set(random_below(EVERY + 1));
    for (long i = 0; i < COUNT_OF(flags); i++)
        action.sa_flags |= ONE_IN(2) ? flags[i] : 0;
    if (ONE_IN(5))
        action.sa_handler = SIG_IGN;
    note("sigaction %d ignored=%d flags=%#x mask=%#x", signal, action.sa_handler == SIG_IGN,
         action.sa_flags, to_bits(&action.sa_mask));
    MUST(sigaction(signal, &action, &old));
    note("was flags=%#x mask=%#x", old.sa_flags, to_bits(&old.sa_mask));
    return true;
}

static bool set_mask(void)
{
    static const int ways[] = {SIG_BLOCK, SIG_UNBLOCK, SIG_SETMASK};
    int how = PICK(ways);
    sigset_t set = to_set(random_below(EVERY + 1)), old, pending;
    note("sigmask how=%d %#x", how, to_bits(&set));
    CHECK_EQ(pthread_sigmask(how, &set, &old), 0);
    MUST(sigpending(&pending));
    note("was %#x pending=%#x", to_bits(&old), to_bits(&pending));
    return true;
}

static bool set_altstack(void)
{
    static char stacks[ACTORS][256 * KIB];
    stack_t stack = {stacks[self - actors], ONE_IN(4) ? SS_DISABLE : 0, sizeof *stacks}, old;
    note("sigaltstack flags=%d", stack.ss_flags);
    MUST(sigaltstack(&stack, &old));
    note("was flags=%d size=%zu", old.ss_flags, old.ss_size);
    return true;
}

static bool send_to_thread(void)
{
    Actor *target = &PICK(actors);
    if (!is_alive(target) || (target->stage == IDLE && ONE_IN(2)))
        return false;
    int signal = PICK(signals), value = random_below(2) * 1000;
    value += value ? random_below(1000) : 0;
    note("%s T%td %d", value ? "pthread_sigqueue" : "pthread_kill", target - actors, signal);
    note_error(value ? pthread_sigqueue(target->thread, signal, (union sigval){value})
                     : pthread_kill(target->thread, signal));
    return true;
}

static bool is_ignored(int signal)
{
    struct sigaction action;
    MUST(sigaction(signal, NULL, &action));
    return action.sa_handler == SIG_IGN;
}

/* Only if at most one thread could take it. The kernel may let an ignored one interrupt that
 * thread's call, which is among the "Remaining differences" in docs/compatibility.md. */
static bool send_to_process(void)
{
    long index = random_below(COUNT_OF(signals)), takers = 0, waiters = 0;
    FOR_EACH_ACTOR (actor) {
        bool takes = is_alive(actor) && (~actor->blocked | actor->claims.signals) >> index & 1;
        takers += takes;
        waiters += takes && actor->stage == BUSY && actor != self;
    }
    if (takers > 1 || (waiters && is_ignored(signals[index])))
        return false;
    int signal = signals[index], value = ONE_IN(2) ? 0 : 1 + random_below(1000);
    note("%s %d", value ? "sigqueue" : "kill", signal);
    note_result(value ? sigqueue(getpid(), signal, (union sigval){value}) : kill(getpid(), signal));
    return true;
}

static bool await_signal(void)
{
    int patience = pick_patience(), fd = signal_fds[self - actors];
    self->claims.signals = self->blocked & random_below(EVERY + 1);
    sigset_t set = to_set(self->claims.signals);
    if ((patience == AT_ONCE || patience == NEVER) && ONE_IN(2)) {
        struct signalfd_siginfo info;
        note("signalfd %#x patience=%d", to_bits(&set), patience);
        MUST(signalfd(fd, &set, 0));
        MUST(fcntl(fd, F_SETFL, patience == AT_ONCE ? O_NONBLOCK : 0));
        if (note_result(read(fd, &info, sizeof info)) > 0)
            note_signal(info.ssi_signo, info.ssi_code, info.ssi_pid, info.ssi_uid, info.ssi_int);
    } else {
        siginfo_t info;
        note("sigtimedwait %#x patience=%d", to_bits(&set), patience);
        if (note_result(sigtimedwait(&set, &info, TIME_OUT(patience))) > 0)
            note_signal(info.si_signo, info.si_code, info.si_pid, info.si_uid, info.si_int);
    }
    return true;
}

static bool await_handler(void)
{
    int patience = pick_patience();
    sigset_t mask;
    if (patience == NEVER) {
        note("sigsuspend %#x", signals_pick_mask(&mask));
        note_result(sigsuspend(&mask));
    } else {
        note("nanosleep patience=%d", patience);
        note_result(nanosleep(TIME_OUT(patience), NULL));
    }
    return true;
}

bool signal_move(void)
{
    static Move *const moves[] = {set_action,      set_mask,        set_mask,       set_altstack,
                                  send_to_thread,  send_to_thread,  send_to_thread, send_to_thread,
                                  send_to_process, send_to_process, await_signal,   await_handler};
    return PICK(moves)();
}

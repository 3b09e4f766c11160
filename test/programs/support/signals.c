#include "common.h"

void handle(int signal, Handler *handler, int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = flags | SA_SIGINFO};
    MUST(sigaction(signal, &action, NULL));
}

void do_nothing(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
}

sigset_t set_of(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    MUST(sigaddset(&set, signal));
    return set;
}

void block(int signal)
{
    sigset_t set = set_of(signal);
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, &set, NULL), 0);
}

void unblock(int signal)
{
    sigset_t set = set_of(signal);
    CHECK_EQ(pthread_sigmask(SIG_UNBLOCK, &set, NULL), 0);
}

bool is_blocked(int signal)
{
    sigset_t set;
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, NULL, &set), 0);
    return sigismember(&set, signal);
}

bool is_pending(int signal)
{
    sigset_t set;
    MUST(sigpending(&set));
    return sigismember(&set, signal);
}

siginfo_t accept_signal(int signal)
{
    sigset_t set = set_of(signal);
    siginfo_t info;
    CHECK_EQ(sigwaitinfo(&set, &info), signal);
    return info;
}

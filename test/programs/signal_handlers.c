/* What a handler runs with: its mask, its stack and its context. */
#include "support/common.h"

#include <fenv.h>
#include <ucontext.h>

static __thread volatile int calls;

static void check_masks(int signal, siginfo_t *info UNUSED, void *context)
{
    ucontext_t *interrupted = context;
    CHECK(is_blocked(signal) && is_blocked(SIGUSR2) && is_blocked(SIGHUP));
    CHECK(sigismember(&interrupted->uc_sigmask, SIGHUP));
    CHECK(!sigismember(&interrupted->uc_sigmask, SIGUSR2));
    block(SIGINT);
    sigaddset(&interrupted->uc_sigmask, SIGTERM);
}

CASE(return_restores_the_mask_from_the_context)
{
    struct sigaction action = {
        .sa_sigaction = check_masks, .sa_flags = SA_SIGINFO, .sa_mask = set_of(SIGUSR2)};
    make_first_thread();
    MUST(sigaction(SIGUSR1, &action, NULL));
    block(SIGHUP);
    raise(SIGUSR1);
    CHECK(is_blocked(SIGHUP) && is_blocked(SIGTERM));
    CHECK(!is_blocked(SIGUSR1) && !is_blocked(SIGUSR2) && !is_blocked(SIGINT));
}

static __thread volatile int depth, deepest;

static void raise_again(int signal, siginfo_t *info UNUSED, void *context UNUSED)
{
    if (++depth > deepest)
        deepest = depth;
    if (++calls % 3)
        raise(signal);
    depth--;
}

CASE(handler_nests_only_with_sa_nodefer)
{
    make_first_thread();
    handle(SIGUSR1, raise_again, 0);
    raise(SIGUSR1);
    CHECK(calls == 3 && deepest == 1);
    handle(SIGUSR1, raise_again, SA_NODEFER);
    raise(SIGUSR1);
    CHECK(calls == 6 && deepest == 3);
}

static atomic_bool are_all_raised;

static void expect_blocked(int signal UNUSED)
{
    CHECK(is_blocked(SIGUSR2));
}

static void expect_unblocked(int signal UNUSED)
{
    CHECK(!is_blocked(SIGUSR2));
}

static void change_the_action(long index UNUSED)
{
    const struct sigaction actions[] = {{.sa_handler = expect_blocked, .sa_mask = set_of(SIGUSR2)},
                                        {.sa_handler = expect_unblocked}};
    for (unsigned i = 0; !are_all_raised; i++)
        MUST(sigaction(SIGUSR1, &actions[i % 2], NULL));
}

CASE(handler_runs_with_its_own_mask_while_the_action_changes)
{
    signal(SIGUSR1, expect_unblocked);
    pthread_t changer = thread_start(change_the_action, 0);
    for (int i = 0; i < 5000; i++)
        raise(SIGUSR1);
    are_all_raised = true;
    thread_join(changer);
}

CASE(sa_resethand_restores_the_default)
{
    make_first_thread();
    handle(SIGUSR1, do_nothing, (int)SA_RESETHAND);
    raise(SIGUSR1);
    CHECK(signal(SIGUSR1, SIG_IGN) == SIG_DFL);
}

CASE(sigaction_returns_what_was_set_and_refuses_what_cannot_be)
{
    enum { FLAGS = SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_NODEFER };
    struct sigaction action = {.sa_sigaction = do_nothing, .sa_mask = set_of(SIGSYS)}, seen;
    make_first_thread();
    for (int signal = 1; signal <= SIGRTMAX; signal = signal == SIGSYS ? SIGRTMIN : signal + 1) {
        action.sa_flags = SA_SIGINFO | (signal % 2 ? SA_RESTART : SA_ONSTACK);
        if (signal == SIGKILL || signal == SIGSTOP) {
            CHECK_ERRNO(sigaction(signal, &action, NULL), EINVAL);
            continue;
        }
        MUST(sigaction(signal, &action, &seen));
        CHECK(seen.sa_handler == SIG_DFL);
        MUST(sigaction(signal, NULL, &seen));
        CHECK(seen.sa_sigaction == do_nothing);
        CHECK_EQ(seen.sa_flags & FLAGS, action.sa_flags);
        CHECK(sigismember(&seen.sa_mask, SIGSYS) && !sigismember(&seen.sa_mask, SIGINT));
    }
}

enum { STACK_SIZE = 128 * KIB };
static __thread char *own_stack;
static pthread_barrier_t barrier;

static bool is_on_own_stack(void)
{
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)own_stack < STACK_SIZE;
}

static int stack_flags(void)
{
    stack_t current;
    MUST(sigaltstack(NULL, &current));
    return current.ss_flags;
}

static void install_stack(int flags)
{
    own_stack = malloc(STACK_SIZE);
    MUST(sigaltstack(&(stack_t){own_stack, flags, STACK_SIZE}, NULL));
}

/* All the threads are in their handlers at once, each on its own stack. */
static void wait_on_own_stack(int signal UNUSED, siginfo_t *info UNUSED, void *context)
{
    pthread_barrier_wait(&barrier);
    reschedule();
    CHECK(is_on_own_stack());
    CHECK(((ucontext_t *)context)->uc_stack.ss_sp == own_stack);
    CHECK_EQ(stack_flags(), SS_ONSTACK);
    CHECK_ERRNO(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL), EPERM);
    calls++;
}

static void stay_off_own_stack(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    CHECK(!is_on_own_stack());
    calls++;
}

static void use_own_stack(long index UNUSED)
{
    CHECK_EQ(stack_flags(), SS_DISABLE);
    CHECK_ERRNO(sigaltstack(&(stack_t){.ss_size = 1}, NULL), ENOMEM);
    install_stack(0);
    raise(SIGUSR1);
    raise(SIGUSR2);
    CHECK_EQ(calls, 2);
    CHECK_EQ(stack_flags(), 0);
}

CASE(each_thread_has_its_own_alternate_stack)
{
    handle(SIGUSR1, wait_on_own_stack, SA_ONSTACK);
    handle(SIGUSR2, stay_off_own_stack, 0);
    install_stack(0);
    pthread_barrier_init(&barrier, NULL, SEVERAL);
    crowd_run(SEVERAL, use_own_stack);
}

static void find_stack_disarmed(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    CHECK(is_on_own_stack());
    CHECK_EQ(stack_flags(), SS_DISABLE);
}

CASE(alternate_stack_may_disarm_itself)
{
    enum { AUTODISARM = INT_MIN };
    make_first_thread();
    handle(SIGUSR1, find_stack_disarmed, SA_ONSTACK);
    install_stack(AUTODISARM);
    raise(SIGUSR1);
    CHECK_EQ(stack_flags(), AUTODISARM);
}

static void change_rounding(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    CHECK_EQ(fegetround(), handlers_inherit_rounding ? FE_UPWARD : FE_TONEAREST);
    fesetround(FE_DOWNWARD);
    reschedule();
}

CASE(handler_has_its_own_floating_point_environment)
{
    make_first_thread();
    handle(SIGUSR1, change_rounding, 0);
    fesetround(FE_UPWARD);
    raise(SIGUSR1);
    CHECK_EQ(fegetround(), FE_UPWARD);
}

static void call_many(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    for (int i = 0; i < 1000; i++)
        CHECK(is_blocked(SIGUSR1));
}

SCENARIO(calls_on_an_alternate_stack)
{
    char room[128 * KIB];
    make_first_thread();
    MUST(sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL));
    handle(SIGUSR1, call_many, SA_ONSTACK);
    MUST(raise(SIGUSR1));
    MUST(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
}

SCENARIO(raise_many)
{
    handle(SIGUSR1, do_nothing, 0);
    make_first_thread();
    for (int i = 0; i < 1000; i++)
        CHECK_EQ(raise(SIGUSR1), 0);
}

/* What the program wants done with each signal. On any M unless a comment says otherwise. */
#pragma once

#include "shim/base/signal_set.h"

/* The kernel's struct sigaction. */
typedef struct Action {
    uintptr_t handler;
    unsigned long flags;
    uintptr_t restorer;
    SignalSet mask;
} Action;

enum { FLAG_RESTORER = 0x4000000, FLAG_EXPOSE_TAGBITS = 0x800 };

typedef enum Effect { EFFECT_NONE, EFFECT_STOP, EFFECT_DEATH, EFFECT_HANDLER } Effect;

/* At activation, with the handler that the kernel is to call; and in a child, with the flags
 * that made it. Restoring does nothing unless the actions were taken over. */
void action_take_over(void (*catcher)(int, siginfo_t *, void *));
void action_restore_real(uint64_t clone_flags);

/* Keep the actions from changing, as across a fork. */
void action_lock(void);
void action_unlock(void);

/* With the lock held, around an exec, which keeps ignored signals ignored. */
bool action_ignores_reserved(void);
void action_expose_ignored(bool is_exposed);

/* These three are callable in a handler. */
Effect action_effect(int signal);
uintptr_t action_handler(int signal);
void action_make_really_fatal(int signal);

/* Returns the effect and the action for a delivery, and obeys SA_RESETHAND. */
Effect action_use(int signal, Action *action);
void action_reset(int signal);

/* Returns the old action, and sets a new one unless `wanted` is NULL. */
Action action_swap(int signal, const Action *wanted);

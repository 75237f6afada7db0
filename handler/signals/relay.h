/* Relays: the entries that stand in the kernel's table for handlers of the program's. Each stands
 * for one action for good. Async-signal-safe. */
#ifndef FAULTLINE_HANDLER_SIGNALS_RELAY_H
#define FAULTLINE_HANDLER_SIGNALS_RELAY_H

#include "handler/signals/signal_set.h"

typedef void signal_entry(int number, siginfo_t *info, void *context);

/* An action as the program gave it. */
struct action {
    union {
        void (*handler)(int);
        signal_entry *handler_with_info;
    };
    signal_set mask;
    unsigned flags;
};

static inline bool action_has_handler(const struct action *action)
{
    return action->handler != SIG_DFL && action->handler != SIG_IGN;
}

/* What our entries block. A sandbox may trap our system calls, so SIGSYS stays open. */
#define ENTRY_MASK (ALL_SIGNALS & ~SIGNAL_BIT(SIGSYS))

enum { RELAY_COUNT = 64 };

/* Before the other functions: names the entries. */
void relay_prepare(signal_entry *const entries[RELAY_COUNT]);

/* What the kernel gets for an action. When all relays are taken, that is the action itself. */
struct action relay_wrap(int number, struct action action);

/* The reverse. Returns false, and changes nothing, if the action is not a relay's. */
bool relay_unwrap(struct action *action);

const struct action *relay_action(size_t relay);

/* A handler's own mask, or that of the wait that it interrupts, may keep a fault on a guard page of
 * the heap guard from us. Returns whether its relay holds back the faults in the kernel's place. */
bool relay_must_hold_faults(int number);

/* Whether the relay of such an action starts on an alternate stack, with signals blocked. */
bool relay_may_move(int number, const struct action *action);

#endif

#include "handler/signals/relay.h"

#include "handler/context/heap_guard.h"

#include <stdatomic.h>

/* The flags that a relay needs for itself, or carries out itself. */
#define RELAYED_FLAGS ((unsigned)SA_SIGINFO | SA_ONSTACK | SA_RESETHAND | SA_NODEFER)

static signal_entry *const *relay_entries;
static struct {
    struct action action;
    atomic_int is_ready;
} relays[RELAY_COUNT];
static atomic_size_t relays_taken;

void relay_prepare(signal_entry *const entries[RELAY_COUNT])
{
    relay_entries = entries;
}

/* RELAY_COUNT if all are taken. Two threads may take one each for the same action. */
static size_t find_relay(struct action action)
{
    action.flags &= RELAYED_FLAGS;
    for (size_t i = 0; i < RELAY_COUNT && i < relays_taken; i++) {
        const struct action *known = &relays[i].action;
        if (relays[i].is_ready && known->handler == action.handler && known->mask == action.mask &&
            known->flags == action.flags)
            return i;
    }
    size_t relay = relays_taken < RELAY_COUNT ? relays_taken++ : RELAY_COUNT;
    if (relay >= RELAY_COUNT)
        return RELAY_COUNT;
    relays[relay].action = action;
    relays[relay].is_ready = true;
    return relay;
}

/* A handler of SIGSEGV cannot run after an overflow, but its relay can, and reports it. */
bool relay_may_move(int number, const struct action *action)
{
    return action->flags & SA_ONSTACK || number == SIGSEGV;
}

bool relay_must_hold_faults(int number)
{
    return heap_guard_is_loaded() && !signal_set_has(FATAL_SIGNALS, number);
}

struct action relay_wrap(int number, struct action action)
{
    size_t relay = find_relay(action);
    if (relay == RELAY_COUNT)
        return action;
    if (relay_may_move(number, &action)) {
        action.flags |= SA_ONSTACK;
        action.mask |= ENTRY_MASK & ~LIBRARY_SIGNALS;
    }
    if (signal_set_has(FATAL_SIGNALS, number))
        action.flags &= ~(unsigned)SA_RESETHAND;
    action.flags |= SA_SIGINFO;
    action.handler_with_info = relay_entries[relay];
    return action;
}

bool relay_unwrap(struct action *action)
{
    for (size_t i = 0; i < RELAY_COUNT && i < relays_taken; i++) {
        if (relay_entries[i] == action->handler_with_info) {
            unsigned other_flags = action->flags & ~RELAYED_FLAGS;
            *action = relays[i].action;
            action->flags |= other_flags;
            return true;
        }
    }
    return false;
}

const struct action *relay_action(size_t relay)
{
    return &relays[relay].action;
}

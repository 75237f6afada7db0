/* Which action the kernel has for each signal, and which the program believes it has.
 * Async-signal-safe.
 *
 *   The program sets              The kernel gets
 *   SIG_DFL for a fatal signal    the default entry; but see actions_set()
 *   a handler for one             a relay, which calls that handler
 *   a handler with SA_ONSTACK     a relay, which keeps that handler off our alternate stack
 *   anything else                 just that
 *
 * The kernel's table is all the state there is, so other threads cannot find it half changed, and
 * the child of a vfork() cannot change its parent's. */
#ifndef FAULTLINE_HANDLER_SIGNALS_ACTIONS_H
#define FAULTLINE_HANDLER_SIGNALS_ACTIONS_H

#include "base/error.h"
#include "handler/kernel.h"
#include "handler/signals/relay.h"

struct signal_entries {
    signal_entry *as_default;
    signal_entry *chained; /* in front of the action that faultline_init() found */
    signal_entry *relays[RELAY_COUNT];
};

enum signal_mode {
    SIGNALS_OFF,
    SIGNALS_HIDDEN,  /* preloaded: we replace the default action, and nothing else */
    SIGNALS_CHAINED, /* the program has asked for us, and can see our handler */
};

/* The sigaction() behind our wrapper, where there is one. */
extern int (*libc_sigaction)(int, const struct sigaction *, struct sigaction *);

/* Whether the program's calls of sigaction() and its kin reach our wrappers. */
extern bool wrappers_apply;

/* Takes all fatal signals, or none. It may be called again, to go from hidden to chained. */
bool actions_install(enum signal_mode mode, const struct signal_entries *entries,
                     struct faultline_error *error);

/* A handler installed since may be chaining to ours, so a signal that it has taken stays its. */
void actions_uninstall(void);

enum signal_mode actions_mode(void);

/* The fatal signals that reach one of our entries. */
signal_set actions_handled(void);

/* What sigaction() does. A program that has asked for us turns reporting off for a signal by
 * setting SIG_DFL over our handler, outside any handler. */
int actions_set(int number, const struct sigaction *wanted, struct sigaction *before);

/* Whether the program takes the signal to have no handler. */
bool actions_is_default(int number);

/* The same, but it looks behind the chained entry. */
bool actions_ends_in_default(int number);

/* The handler that the program takes a function in the kernel's table for. */
sighandler_t actions_visible_handler(int number, sighandler_t handler);

/* The action that the chained entry stands in front of. */
struct action *actions_earlier(int number);

/* Carries out SA_RESETHAND for a relay. Fails if another thread has been first. */
bool actions_reset(int number, const struct action *action);

/* Calls the function, and makes any action that it sets for the signal the earlier one. */
void actions_stay_in_front(int number, void (*function)(void *), void *argument);

/* Finds that the chained entry came without its arguments, because signal() has reinstalled it
 * unseen, and arranges for the signal to come again with them. */
bool actions_redeliver_if_stripped(int number);

/* For exec, which keeps a signal ignored only if the kernel knows it to be. The first returns the
 * signals for the second. */
signal_set actions_ignore_in_kernel(void);
void actions_chain_again(signal_set signals);

/* The C library's sigaction() takes a lock for SIGABRT since glibc 2.41, so the rest does without.
 * The kernel's own structure differs among CPUs, but begins alike. */
struct kernel_action {
    signal_entry *handler;
    unsigned long rest[6];
};

static inline bool kernel_sigaction(int number, const struct kernel_action *action,
                                    struct kernel_action *before)
{
    return native_syscall(SYS_rt_sigaction, number, (long)action, (long)before,
                          KERNEL_SIGSET_SIZE) == 0;
}

/* For an entry that runs on the alternate stack and restarts system calls. */
struct kernel_action actions_kernel_action(signal_entry *entry, signal_set mask);

/* For the length of a report, faults must come to us even past a handler that we cannot see. */
struct displaced_actions {
    signal_set signals;
    struct kernel_action actions[SIGSYS + 1];
};
void actions_seize(struct displaced_actions *displaced);
void actions_hand_back(const struct displaced_actions *displaced);

/* Gives the kernel the real default. */
void actions_restore_default(int number);

#endif

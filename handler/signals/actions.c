#include "handler/signals/actions.h"

#include "handler/kernel.h"
#include "handler/signals/fault.h"
#include "handler/threads/thread_state.h"

int (*libc_sigaction)(int, const struct sigaction *, struct sigaction *) = sigaction;
bool wrappers_apply;

static const struct signal_entries *entries;
static _Atomic enum signal_mode mode;
static atomic_uint handled;                 /* the fatal signals fit in 32 bits */
static bool awaits_relay[SIGNAL_COUNT + 1]; /* got an SA_ONSTACK handler while we were off */
static signal_set chained; /* the chained entry is installed, or a later handler may call it */
static struct action earlier[SIGSYS + 1], default_as_set[SIGSYS + 1];

static struct action action_from(const struct sigaction *action)
{
    return (struct action){.handler = action->sa_handler,
                           .mask = signal_set_load(&action->sa_mask) & ALL_SIGNALS,
                           .flags = (unsigned)action->sa_flags};
}

static void action_to(struct sigaction *result, const struct action *action)
{
    result->sa_handler = action->handler;
    result->sa_flags = (int)action->flags;
    signal_set_store(&result->sa_mask, action->mask);
}

static bool set_in_kernel(int number, struct action action, struct sigaction *before)
{
    struct sigaction wanted = {0};
    action_to(&wanted, &action);
    return libc_sigaction(number, &wanted, before) == 0;
}

static struct action entry_action(signal_entry *entry, bool restarts)
{
    return (struct action){.handler_with_info = entry,
                           .mask = ENTRY_MASK,
                           .flags = SA_SIGINFO | SA_ONSTACK | (restarts ? SA_RESTART : 0)};
}

static bool is_fatal(int number)
{
    return signal_set_has(FATAL_SIGNALS, number);
}

/* ---- What the program sees ---- */

static void make_visible(int number, struct sigaction *action)
{
    struct action visible = action_from(action);
    if (relay_unwrap(&visible))
        action_to(action, &visible);
    else if (entries && action->sa_sigaction == entries->as_default && is_fatal(number))
        action_to(action, &default_as_set[number]);
}

sighandler_t actions_visible_handler(int number, sighandler_t handler)
{
    struct sigaction action = {.sa_handler = handler};
    make_visible(number, &action);
    return action.sa_handler;
}

static bool read_action(int number, struct action *action)
{
    struct sigaction current;
    if (libc_sigaction(number, NULL, &current) != 0)
        return false;
    make_visible(number, &current);
    *action = action_from(&current);
    return true;
}

bool actions_is_default(int number)
{
    struct action current;
    return read_action(number, &current) && current.handler == SIG_DFL;
}

bool actions_ends_in_default(int number)
{
    struct action current;
    if (!read_action(number, &current))
        return false;
    return (current.handler_with_info == entries->chained ? earlier[number] : current).handler ==
           SIG_DFL;
}

/* ---- What the program sets ---- */

static bool is_opting_out(int number)
{
    struct action current;
    return mode == SIGNALS_CHAINED && read_action(number, &current) &&
           (current.handler_with_info == entries->chained || !action_has_handler(&current));
}

/* Returns whether the thread is in a handler. */
static bool note_giving_up(int number)
{
    struct handler_call *call = fault_handler_call((uintptr_t)__builtin_frame_address(0));
    if (call && call->number == number)
        fault_give_up(call);
    return call != NULL;
}

static struct action action_for_kernel(int number, struct action wanted)
{
    if (!is_fatal(number)) {
        bool needs_relay = wanted.flags & SA_ONSTACK || relay_must_hold_faults(number);
        return action_has_handler(&wanted) && needs_relay ? relay_wrap(number, wanted) : wanted;
    }
    if (wanted.handler_with_info == entries->chained) {
        note_giving_up(number);
        return wanted.flags & SA_SIGINFO ? wanted : entry_action(entries->chained, true);
    }
    if (action_has_handler(&wanted))
        return relay_wrap(number, wanted);
    if (wanted.handler == SIG_IGN || (!note_giving_up(number) && is_opting_out(number)))
        return wanted;
    return entry_action(entries->as_default, true);
}

static bool is_entry(signal_entry *entry)
{
    return entry == entries->as_default || entry == entries->chained ||
           relay_unwrap(&(struct action){.handler_with_info = entry});
}

static bool set_action(int number, struct action wanted, struct sigaction *before)
{
    struct action in_kernel = action_for_kernel(number, wanted);
    if (!set_in_kernel(number, in_kernel, before))
        return false;
    bool had_default = before->sa_sigaction == entries->as_default;
    make_visible(number, before);
    if (!is_fatal(number))
        return true;
    if (wanted.handler == SIG_DFL)
        default_as_set[number] = wanted;
    thread_state()->default_confirmed = had_default && wanted.handler == SIG_DFL ? number : 0;
    if (is_entry(in_kernel.handler_with_info))
        handled |= (unsigned)SIGNAL_BIT(number);
    else
        handled &= ~(unsigned)SIGNAL_BIT(number);
    return true;
}

int actions_set(int number, const struct sigaction *wanted, struct sigaction *before)
{
    struct sigaction unused;
    if (wanted && mode != SIGNALS_OFF)
        return set_action(number, action_from(wanted), before ? before : &unused) ? 0 : -1;
    bool needs_relay = wanted && wanted->sa_flags & SA_ONSTACK;
    if (libc_sigaction(number, wanted, before) != 0)
        return -1;
    if (needs_relay)
        awaits_relay[number] = true;
    if (before)
        make_visible(number, before);
    return 0;
}

/* ---- Starting and stopping ---- */

static bool chain(int number, const struct action *current)
{
    /* Going in front of a handler that chains to us would make a loop. */
    if (signal_set_has(chained, number) && action_has_handler(current))
        return true;
    earlier[number] = *current;
    bool restarts = !action_has_handler(current) || current->flags & SA_RESTART;
    if (!set_in_kernel(number, entry_action(entries->chained, restarts), NULL))
        return false;
    chained |= SIGNAL_BIT(number);
    handled |= (unsigned)SIGNAL_BIT(number);
    return true;
}

bool actions_install(enum signal_mode new_mode, const struct signal_entries *new_entries,
                     struct faultline_error *error)
{
    entries = new_entries;
    relay_prepare(entries->relays);
    mode = new_mode;
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        if (!is_fatal(number) && !awaits_relay[number])
            continue;
        struct action current;
        struct sigaction before;
        bool chains = mode == SIGNALS_CHAINED && is_fatal(number);
        if (!read_action(number, &current) ||
            !(chains ? chain(number, &current) : set_action(number, current, &before))) {
            error_from_errno(error, "cannot handle %s", report_signal_name(number));
            actions_uninstall();
            return false;
        }
    }
    return true;
}

void actions_uninstall(void)
{
    mode = SIGNALS_OFF;
    handled = 0;
    FOR_EACH_SIGNAL(number, entries ? FATAL_SIGNALS : 0)
    {
        struct action current;
        if (!read_action(number, &current))
            continue;
        bool is_in_front = current.handler_with_info == entries->chained;
        if (is_in_front || !action_has_handler(&current))
            chained &= ~SIGNAL_BIT(number);
        set_in_kernel(number, is_in_front ? earlier[number] : current, NULL);
    }
}

enum signal_mode actions_mode(void)
{
    return mode;
}

signal_set actions_handled(void)
{
    return handled;
}

/* ---- While a signal is handled ---- */

struct action *actions_earlier(int number)
{
    return &earlier[number];
}

bool actions_reset(int number, const struct action *action)
{
    struct action reset = {{SIG_DFL}, action->mask, action->flags};
    struct sigaction before;
    default_as_set[number] = reset;
    if (mode != SIGNALS_OFF)
        reset = entry_action(entries->as_default, true);
    return !set_in_kernel(number, reset, &before) || before.sa_sigaction != entries->as_default;
}

void actions_stay_in_front(int number, void (*function)(void *), void *argument)
{
    struct sigaction before, after;
    libc_sigaction(number, NULL, &before);
    function(argument);
    libc_sigaction(number, NULL, &after);
    if (after.sa_handler == before.sa_handler)
        return;
    make_visible(number, &after);
    earlier[number] = action_from(&after);
    libc_sigaction(number, &before, NULL);
}

bool actions_redeliver_if_stripped(int number)
{
    struct action current;
    if (wrappers_apply || !read_action(number, &current) ||
        current.handler_with_info != entries->chained || current.flags & SA_SIGINFO)
        return false;
    thread_state()->given_up = number;
    return set_in_kernel(number, entry_action(entries->chained, true), NULL) &&
           kernel_signal_thread(kernel_tid(), number);
}

signal_set actions_ignore_in_kernel(void)
{
    signal_set ignored = 0;
    FOR_EACH_SIGNAL(number, chained)
    {
        struct action current;
        if (earlier[number].handler == SIG_IGN && read_action(number, &current) &&
            current.handler_with_info == entries->chained &&
            set_in_kernel(number, earlier[number], NULL))
            ignored |= SIGNAL_BIT(number);
    }
    return ignored;
}

void actions_chain_again(signal_set signals)
{
    FOR_EACH_SIGNAL(number, signals)
    set_in_kernel(number, entry_action(entries->chained, true), NULL);
}

/* For the instant in which the model below is installed. */
static void ignore(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
}

/* Only sigaction() knows the C library's return trampoline, so it makes a model on a signal that
 * Linux never sends. */
struct kernel_action actions_kernel_action(signal_entry *entry, signal_set mask)
{
    struct action model = entry_action(ignore, true);
    struct kernel_action action = {0};
    struct sigaction before;
    model.mask = mask;
    set_in_kernel(SIGSTKFLT, model, &before);
    kernel_sigaction(SIGSTKFLT, NULL, &action);
    libc_sigaction(SIGSTKFLT, &before, NULL);
    action.handler = entry;
    return action;
}

void actions_seize(struct displaced_actions *displaced)
{
    displaced->signals = 0;
    FOR_EACH_SIGNAL(number, FATAL_SIGNALS)
    {
        struct kernel_action *current = &displaced->actions[number];
        if (!kernel_sigaction(number, NULL, current) || is_entry(current->handler))
            continue;
        struct kernel_action ours = actions_kernel_action(entries->as_default, ENTRY_MASK);
        if (kernel_sigaction(number, &ours, NULL))
            displaced->signals |= SIGNAL_BIT(number);
    }
}

void actions_hand_back(const struct displaced_actions *displaced)
{
    FOR_EACH_SIGNAL(number, displaced->signals)
    kernel_sigaction(number, &displaced->actions[number], NULL);
}

void actions_restore_default(int number)
{
    kernel_sigaction(number, &(struct kernel_action){0}, NULL);
}

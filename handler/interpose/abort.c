/* Wraps the usual ways to abort, so that a thread that blocks SIGABRT is reported. Each ends in a
 * tail call, which leaves no frame of ours. */
#include "handler/interpose/libc.h"
#include "handler/signals/actions.h"
#include "handler/signals/origin.h"
#include "handler/signals/program_handler.h"

#include <faultline/error.h>

/* What glibc's abort() did first until 2.41. A handler of the program's would not have run. */
static void let_abort_in(void)
{
    if (!abort_unblocks_its_signal && signal_set_has(actions_handled(), SIGABRT) &&
        actions_ends_in_default(SIGABRT))
        signal_set_mask(SIG_UNBLOCK, SIGNAL_BIT(SIGABRT));
}

/* Under other names, because a function that is declared not to return gets no tail call. */
FAULTLINE_API void interpose_abort(void) __asm__("abort");
FAULTLINE_API assertion_failure interpose_assert_fail __asm__("__assert_fail");

void interpose_abort(void)
{
    libc();
    let_abort_in();
    libc_abort();
}

void interpose_assert_fail(const char *condition, const char *file, unsigned line,
                           const char *function)
{
    const struct libc *next = libc();
    let_abort_in();
    next->assert_fail(condition, file, line, function);
}

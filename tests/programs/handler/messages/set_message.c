/* Uses faultline_set_fatal_message(). */
#include "tests/programs/scenario.h"

#include <faultline/faultline.h>

#include <assert.h>
#include <signal.h>

__attribute__((constructor)) static void start(void)
{
    faultline_set_fatal_message("before init");
    REQUIRE(faultline_init(NULL) == FAULTLINE_OK);
}

static void set_and_abort(int number)
{
    (void)number;
    faultline_set_fatal_message(arguments[0]);
    abort();
}

SCENARIO(in_signal_handler)
{
    signal(SIGUSR1, set_and_abort);
    raise(SIGUSR1);
}

static void *set(void *message)
{
    faultline_set_fatal_message(message);
    return NULL;
}

SCENARIO(in_another_thread)
{
    pthread_join(start_thread(set, arguments[0]), NULL);
    abort();
}

SCENARIO(cleared)
{
    faultline_set_fatal_message(NULL);
    abort();
}

SCENARIO(then_assertion)
{
    assert(zero == 1);
}

SCENARIO(then_fault)
{
    fault();
}

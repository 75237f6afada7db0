/* Ends through GLib, in the way that its argument names. */
#define G_LOG_DOMAIN "shop"
#include "tests/programs/scenario.h"

#include <glib.h>

static void print_log(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    (void)domain, (void)level, (void)data;
    fprintf(stderr, "own: %s\n", message);
}

SCENARIO(assertion)
{
    g_assert(zero == 7);
}

SCENARIO(comparison)
{
    g_assert_cmpint(zero, ==, atoi(arguments[0]));
}

SCENARIO(precondition)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    g_return_if_fail(zero > 0);
}

SCENARIO(error_message)
{
    g_warning("not fatal %d", zero);
    g_error("disk %d is full", zero);
}

SCENARIO(structured)
{
    g_log_structured(G_LOG_DOMAIN, G_LOG_LEVEL_ERROR, "MESSAGE", "disk %d is full", zero);
}

SCENARIO(own_handler)
{
    g_warning("not fatal %d", zero);
    g_log_set_default_handler(print_log, NULL);
    g_error("disk %d is full", zero);
}

SCENARIO(inside_glib)
{
    g_free(g_malloc((gsize)(zero - 1) / 2));
}

SCENARIO(plain_abort)
{
    g_warning("not fatal %d", zero);
    abort();
}

/* Makes libfaultline-preload.so start the handler as soon as it is loaded. */
#include "handler/api/init.h"
#include "handler/interpose/libc.h"
#include "handler/message/sanitizer.h"

#include <stdio.h>

static bool is_started;

__attribute__((constructor)) static void start(void)
{
    if (is_started)
        return;
    is_started = true;
    libc();
    if (init_start(NULL, SIGNALS_HIDDEN) != FAULTLINE_OK)
        fprintf(stderr, "faultline: %s\n", faultline_init_error());
    sanitizer_watch_errors();
}

/* A preloaded library's constructor runs after those of the program's libraries. But each of them
 * first calls this profiling hook, if anything defines it. That is too early while the C library
 * has not set `environ`, and for a sanitizer, which expects to start first. */
FAULTLINE_API void __gmon_start__(void);
void __gmon_start__(void)
{
    extern void __sanitizer_set_report_path(const char *)
        __attribute__((weak, visibility("default")));
    if (environ && !__sanitizer_set_report_path)
        start();
}

/* Every faultline_init() calls this. If the program has started a copy of the library of its own,
 * this one makes way. */
FAULTLINE_API void faultline_preload_retire(void *callers_start);
void faultline_preload_retire(void *callers_start)
{
    static bool is_asked_for;
    is_started = true;
    if (callers_start == init_start)
        is_asked_for = true;
    else if (!is_asked_for)
        init_stop();
}

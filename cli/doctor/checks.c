#include "cli/doctor/checks.h"

#include "base/text.h"
#include "unwinder/libunwind/live_cfi.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

void doctor_add_finding(struct doctor *doctor, enum verdict verdict, const char *topic,
                        const char *advice, const char *format, ...)
{
    char raw_buffer[PATH_MAX], printable_buffer[TEXT_PRINTABLE_GROWTH * PATH_MAX];
    struct text raw = TEXT_IN(raw_buffer), printable = TEXT_IN(printable_buffer);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&raw, format, arguments);
    va_end(arguments);
    text_append_printable(&printable, raw.bytes, raw.length);
    const char *statement = arena_copy(doctor->arena, printable.bytes, printable.length);
    struct finding *added =
        statement ? ARENA_APPEND(doctor->arena, doctor->findings, doctor->count) : NULL;
    if (added)
        *added = (struct finding){verdict, topic, statement, advice};
}

/* The store is made at the first crash, so until then its nearest existing parent decides. */
static bool can_write_below(const char *store)
{
    char path[PATH_MAX];
    text_print(path, sizeof path, "%s/.", store);
    while (access(path, W_OK | X_OK) != 0) {
        path[strlen(path) - strlen("/.")] = '\0';
        char *slash = strrchr(path, '/');
        if (errno != ENOENT || !slash)
            return false;
        text_print(slash, sizeof path - (size_t)(slash - path), "/.");
    }
    return true;
}

void doctor_check_machine(struct doctor *doctor, const char *store, const char *reporter)
{
    if (can_write_below(store))
        doctor_add_finding(doctor, VERDICT_OK, "store", NULL, "reports go to %s", store);
    else
        doctor_add_finding(doctor, VERDICT_PROBLEM, "store",
                           "Set FAULTLINE_DIR to a folder that the program's user can write.",
                           "cannot write to %s: %s", store, strerror(errno));
    if (reporter && access(reporter, X_OK) == 0)
        doctor_add_finding(doctor, VERDICT_OK, "reporter", NULL, "%s", reporter);
    else
        doctor_add_finding(doctor, VERDICT_NOTE, "reporter", "Install Faultline again.",
                           "not found, so a trace at the crash will have no source lines");
    live_cfi_load();
    if (live_cfi_problem())
        doctor_add_finding(doctor, VERDICT_NOTE, "libunwind",
                           "Install libunwind 1.5 to 1.8, or put its folder in LD_LIBRARY_PATH.",
                           "it %s, so the crashing process cannot use unwind tables",
                           live_cfi_problem());
}

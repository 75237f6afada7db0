/* Whether a program's crashes will be readable, and what to change. */
#ifndef FAULTLINE_CLI_DOCTOR_CHECKS_H
#define FAULTLINE_CLI_DOCTOR_CHECKS_H

#include "base/arena.h"
#include "symbolizer/symbols.h"

enum verdict {
    VERDICT_OK,
    VERDICT_NOTE,    /* reports will be useful, but could be better */
    VERDICT_PROBLEM, /* there will be no report, or the program's own frames will lack something */
};

/* Strings are printable UTF-8. */
struct finding {
    enum verdict verdict;
    const char *topic;
    const char *statement;
    const char *advice; /* may be NULL */
};

/* Start one as {.arena = arena}. Running out of memory shows in the arena. */
struct doctor {
    struct arena *arena;
    struct finding *findings;
    size_t count;
};

__attribute__((format(printf, 5, 6))) void doctor_add_finding(struct doctor *doctor,
                                                              enum verdict verdict,
                                                              const char *topic, const char *advice,
                                                              const char *format, ...);

/* Examines a program or a library, without running it. A name without a slash is looked for in
 * PATH too, and a script stands for its interpreter. Fails if there is no such ELF file. */
bool doctor_check_program(struct doctor *doctor, struct symbols *symbols, const char *name,
                          struct faultline_error *error);

/* Examines, without creating anything, whether reports can be stored and traces printed. */
void doctor_check_machine(struct doctor *doctor, const char *store, const char *reporter);

#endif

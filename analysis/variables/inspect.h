/* What a debugger would add to a thread's stack: variables, registers and the faulting code.
 *
 * The result is plain data. Strings are never NULL unless noted, and like a report's they can hold
 * any bytes but zero. */
#ifndef FAULTLINE_ANALYSIS_VARIABLES_INSPECT_H
#define FAULTLINE_ANALYSIS_VARIABLES_INSPECT_H

#include "analysis/expression/value_state.h"
#include "analysis/frames.h"

enum {
    INSPECT_FRAME_LIMIT = 64,     /* the innermost machine frames that get variables */
    INSPECT_VARIABLE_LIMIT = 128, /* for each function */
};

/* "known", "optimized-out", "not-captured" or "unsupported". */
const char *value_state_name(enum value_state state);

struct inspected_variable {
    const char *name;
    const char *type; /* as in C: "const char *" */
    /* One line, always printable: 42, 0x7ffd1c20 "text", {x = 1, y = 2}, <optimized out>. */
    const char *value;
    enum value_state state;
    bool is_argument;
};

/* The variables of one function's activation: arguments in order, then locals. */
struct inspected_scope {
    uint32_t frame;        /* index in the stack's frames */
    uint32_t inline_index; /* among that frame's functions; 0 is the innermost inlined one */
    struct inspected_variable *variables;
    size_t variable_count;
    size_t omitted; /* variables past the limit */
};

struct inspected_register {
    const char *name;
    uint64_t value;
    /* "libc.so.6+0x1234 <abort+18>", "stack of thread 7", "heap" and so on; "" for a number. */
    const char *points_into;
};

struct inspected_instruction {
    uint64_t address;
    const char *bytes; /* in hex */
    const char *text;  /* "mov dword ptr [rax], 1" */
    bool is_current; /* at the thread's pc; or, after a jump to nowhere, the call that led there */
};

struct inspection {
    struct inspected_scope *scopes; /* innermost first; none without debug information */
    size_t scope_count;
    struct inspected_register *registers; /* those that are known */
    size_t register_count;
    struct inspected_instruction *instructions;
    size_t instruction_count;
    const char *no_instructions_reason; /* a phrase, if there are none; otherwise NULL */
};

struct symbols;

/* What the inspections of one report's threads share. It and they lie in the report's arena.
 * Opening and inspecting fail only when memory runs out. Closing accepts NULL. */
struct inspector *inspector_open(const struct report *report, struct symbols *symbols);
void inspector_close(struct inspector *inspector);

bool inspect_thread(struct inspection *inspection, const struct inspector *inspector,
                    const struct report_thread *thread);

/* The variables of thread->frames[index], or NULL. Accepts a NULL inspection. */
const struct inspected_scope *inspection_find_scope(const struct inspection *inspection,
                                                    const struct analysis_thread *thread,
                                                    size_t index);

#endif

/* What a diagnosis rule is given, and how it records its result. */
#ifndef FAULTLINE_ANALYSIS_DIAGNOSIS_CONTEXT_H
#define FAULTLINE_ANALYSIS_DIAGNOSIS_CONTEXT_H

#include "analysis/diagnosis/result.h"
#include "analysis/frames.h"

struct diagnosis_context {
    struct diagnosis *diagnosis; /* the result */
    const struct report *report;
    const struct report_signal *signal;
    const struct analysis_thread *thread; /* has no frames if no thread crashed */
    const struct registers *registers;    /* NULL if registers and memory may not be read */
    uint64_t pc, sp;                      /* sp is 0 if unknown */
    bool has_pc;
    bool frames_only; /* the fault address then shows only whether it was near null, or the pc */
};

/* Accepts a NULL thread. */
struct diagnosis_context context_make(struct diagnosis *diagnosis, const struct report *report,
                                      const struct analysis_thread *thread, bool frames_only);

/* Sets the kind and the message. Returns true, so that a rule can end with it. The formats are
 * those of text_format(). */
__attribute__((format(printf, 3, 4))) bool set_cause(const struct diagnosis_context *context,
                                                     const char *kind, const char *format, ...);

/* Adds a sentence that supports the cause. Those past DIAGNOSIS_EVIDENCE_LIMIT are dropped. */
__attribute__((format(printf, 2, 3))) void add_evidence(const struct diagnosis_context *context,
                                                        const char *format, ...);

static inline const char *access_name(enum report_access access)
{
    return access == ACCESS_READ ? "read" : access == ACCESS_WRITE ? "write" : "access";
}

/* Reads a word of the crashed process's memory. Fails if the report does not hold it. */
bool context_read_word(const struct diagnosis_context *context, uint64_t address, uint64_t *word);

/* "SIGSEGV", or "signal 40" for one that has no name. */
const char *context_signal_name(const struct diagnosis_context *context);

/* Whether programs send themselves this signal to abort. GLib raises SIGTRAP after its message. */
bool context_may_be_abort(const struct diagnosis_context *context);

/* Whether the fault came from running the fault address, and that address holds no code. */
bool context_jumped_outside_code(const struct diagnosis_context *context);

/* Whether the fault was in a guard region, which the memory map shows as part of a usable mapping.
 */
bool context_hit_guard_region(const struct diagnosis_context *context);

/* Sets the cause to a return through an overwritten address. Returns true. */
bool set_bad_return(const struct diagnosis_context *context, uint64_t target);

/* The report's fatal message as one printable line, or "". */
const char *context_fatal_message(const struct diagnosis_context *context);

#endif

/* What the rules of diagnosis share. Each rule returns whether it reached a conclusion. */
#ifndef FAULTLINE_ANALYSIS_DIAGNOSIS_INQUIRY_H
#define FAULTLINE_ANALYSIS_DIAGNOSIS_INQUIRY_H

#include "analysis/analysis.h"

struct inquiry {
    struct diagnosis *diagnosis;
    const struct report *report;
    const struct report_signal *signal;
    const struct analysis_thread *thread; /* has no frames if no thread crashed */
    const struct registers *registers;    /* NULL if they, and memory, cannot be consulted */
    uint64_t pc, sp;                      /* sp is 0 if unknown */
    bool has_pc;
    bool frames_only; /* the faulting address then says only whether it was near null, or the pc */
};

/* Returns true. Formats are those of text_format(). */
__attribute__((format(printf, 3, 4))) bool
inquiry_conclude(const struct inquiry *inquiry, const char *kind, const char *format, ...);
__attribute__((format(printf, 2, 3))) void inquiry_add_evidence(const struct inquiry *inquiry,
                                                                const char *format, ...);

/* A word of the crashed process's memory. */
bool inquiry_read_word(const struct inquiry *inquiry, uint64_t address, uint64_t *word);

bool diagnose_abort(const struct inquiry *inquiry);            /* SIGABRT */
bool diagnose_memory_fault(const struct inquiry *inquiry);     /* SIGSEGV and SIGBUS */
bool diagnose_stack_fault(const struct inquiry *inquiry);      /* part of that */
bool diagnose_protection_fault(const struct inquiry *inquiry); /* one with no address, on x86 */
bool diagnose_bad_return(const struct inquiry *inquiry, uint64_t target);
bool diagnose_arithmetic(const struct inquiry *inquiry);          /* SIGFPE */
bool diagnose_illegal_instruction(const struct inquiry *inquiry); /* SIGILL */
bool diagnose_denied_syscall(const struct inquiry *inquiry);      /* SIGSYS */

#endif

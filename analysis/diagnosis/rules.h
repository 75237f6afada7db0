/* The diagnosis rules. Each returns true if it has set the cause. diagnosis.c gives their order. */
#ifndef FAULTLINE_ANALYSIS_DIAGNOSIS_RULES_H
#define FAULTLINE_ANALYSIS_DIAGNOSIS_RULES_H

#include "analysis/diagnosis/context.h"

/* no_fault.c */
bool diagnose_report_without_crash(const struct diagnosis_context *context);
bool diagnose_sent_signal(const struct diagnosis_context *context);

/* deadlock.c */
bool diagnose_deadlock(const struct diagnosis_context *context);

/* heap_error.c */
bool diagnose_heap_error(const struct diagnosis_context *context);

/* message.c */
bool diagnose_fatal_message(const struct diagnosis_context *context);
bool diagnose_sanitizer_error(const struct diagnosis_context *context);

/* abort.c */
bool diagnose_uncaught_exception(const struct diagnosis_context *context);
bool diagnose_abort_stack(const struct diagnosis_context *context);

/* memory_fault.c */
bool diagnose_bad_jump(const struct diagnosis_context *context);
bool diagnose_allocator_fault(const struct diagnosis_context *context);
bool diagnose_protected_memory(const struct diagnosis_context *context);
bool diagnose_unmapped_memory(const struct diagnosis_context *context);
bool diagnose_withheld_address(const struct diagnosis_context *context);
bool diagnose_bus_error(const struct diagnosis_context *context);

/* unloaded_library.c */
bool diagnose_unloaded_library(const struct diagnosis_context *context);

/* stack_fault.c */
bool diagnose_stack_fault(const struct diagnosis_context *context);
bool diagnose_bad_return(const struct diagnosis_context *context);

/* cpu_fault.c */
bool diagnose_protection_fault(const struct diagnosis_context *context);
bool diagnose_arithmetic_error(const struct diagnosis_context *context);
bool diagnose_software_division(const struct diagnosis_context *context);
bool diagnose_illegal_instruction(const struct diagnosis_context *context);
bool diagnose_trap(const struct diagnosis_context *context);

/* hardware_check.c */
bool diagnose_tag_mismatch(const struct diagnosis_context *context);
bool diagnose_shadow_stack_fault(const struct diagnosis_context *context);
bool diagnose_branch_target_fault(const struct diagnosis_context *context);
bool diagnose_authentication_failure(const struct diagnosis_context *context);

/* syscall.c */
bool diagnose_denied_syscall(const struct diagnosis_context *context);

#endif

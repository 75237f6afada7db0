/* Why a program aborted: from its exception, or else from the functions on its stack. */
#include "analysis/diagnosis/rules.h"

#include "analysis/frames.h"
#include "base/macros.h"
#include "base/printable.h"
#include "symbolizer/demangle.h"

struct abort_cause {
    const char *pattern, *kind, *description;
};

#define HEAP_CORRUPTION "heap-corruption", "heap corruption, as the C library reports it"
#define STACK_SMASHING "stack-smashing", "stack smashing overwrote a function's canary"
#define BUFFER_OVERFLOW "buffer-overflow", "buffer overflow, caught by a fortified function"
#define FAILED_ASSERTION "failed-assertion", "an assertion failed"

static const struct abort_cause function_causes[] = {
    {"malloc_printerr", HEAP_CORRUPTION},
    {"__malloc_assert", HEAP_CORRUPTION},
    {"__assert", FAILED_ASSERTION},
    {"__glibcxx_assert_fail", FAILED_ASSERTION},
    {"__stack_chk_fail", STACK_SMASHING},
    {"__chk_fail", BUFFER_OVERFLOW},
    {"__cxa_pure_virtual", "pure-virtual-call", "a pure virtual function was called"},
    {"__cxa_throw", "uncaught-exception", "uncaught exception"},
    {"__cxa_rethrow", "uncaught-exception", "uncaught exception"},
    {"std::terminate", "abort", "the program called std::terminate()"},
    {"panicking::", "panic", "a Rust panic ended the program"},
    {"__sanitizer", "sanitizer", "a sanitizer found an error, and described it on stderr"},
};

bool diagnose_uncaught_exception(const struct diagnosis_context *context)
{
    const struct report *report = context->report;
    if (!report->exception_type[0])
        return false;
    const char *type = demangle_type(report->arena, report->exception_type);
    context->diagnosis->subject = printable_copy(report->arena, type);
    return set_cause(context, "uncaught-exception", "uncaught exception of type %s%s%s", type,
                     report->exception_what[0] ? ": " : "", report->exception_what);
}

bool diagnose_abort_stack(const struct diagnosis_context *context)
{
    for (const struct abort_cause *cause = function_causes;
         cause < function_causes + COUNT(function_causes); cause++) {
        const char *function = frames_find_machinery(context->thread, cause->pattern);
        if (!function)
            continue;
        add_evidence(context, "The stack passes through %s.", function);
        return set_cause(context, cause->kind, "%s", cause->description);
    }
    bool through_abort = frames_find_machinery(context->thread, "abort") != NULL;
    return set_cause(context, "abort", "the program %s, and left no message",
                     through_abort ? "called abort()" : "aborted");
}

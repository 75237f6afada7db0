/* Why a program aborted: from its last message, or else from the functions on its stack. */
#include "analysis/diagnosis/rules.h"

#include "analysis/frames.h"
#include "base/macros.h"
#include "base/printable.h"
#include "symbolizer/demangle.h"

#include <string.h>

struct abort_cause {
    const char *pattern, *kind, *description;
};

#define DOUBLE_FREE "double-free", "double free, as the C library reports it"
#define HEAP_CORRUPTION "heap-corruption", "heap corruption, as the C library reports it"
#define STACK_SMASHING "stack-smashing", "stack smashing overwrote a function's canary"
#define BUFFER_OVERFLOW "buffer-overflow", "buffer overflow, caught by a fortified function"
#define FAILED_ASSERTION "failed-assertion", "an assertion failed"

/* The first match wins. glibc says "(out)" of a chunk whose size is wrong, freed before or not. */
static const struct abort_cause message_causes[] = {
    {"malloc assertion", HEAP_CORRUPTION},
    {"malloc.c:", HEAP_CORRUPTION},
    {"Assertion ", FAILED_ASSERTION},
    {"Unexpected error: ", FAILED_ASSERTION},
    {"double free or corruption (out)", HEAP_CORRUPTION},
    {"double free", DOUBLE_FREE},
    {"stack smashing detected", STACK_SMASHING},
    {"buffer overflow detected", BUFFER_OVERFLOW},
    {"alloc(): ", HEAP_CORRUPTION},
    {"free(): ", HEAP_CORRUPTION},
    {"_chunk(): ", HEAP_CORRUPTION},
    {"malloc_consolidate(): ", HEAP_CORRUPTION},
    {"corrupted ", HEAP_CORRUPTION},
    {"invalid fastbin", HEAP_CORRUPTION},
};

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

/* The condition alone, without the file and line that the next build may change. */
static const char *asserted_condition(struct arena *arena, const char *message)
{
    const char *condition = strstr(message, "Assertion ");
    return condition ? printable_copy(arena, condition) : "";
}

bool diagnose_abort_message(const struct diagnosis_context *context)
{
    const char *message = context->report->abort_message;
    int length = (int)strnlen(message, PRINTABLE_FORMAT_LIMIT);
    while (length > 0 && message[length - 1] == '\n')
        length--;
    if (length == 0)
        return false;
    for (const struct abort_cause *cause = message_causes;
         cause < message_causes + COUNT(message_causes); cause++) {
        if (!strstr(message, cause->pattern))
            continue;
        context->diagnosis->subject = asserted_condition(context->report->arena, message);
        return set_cause(context, cause->kind, "%s: %.*s", cause->description, length, message);
    }
    return set_cause(context, "abort", "the program aborted: %.*s", length, message);
}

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

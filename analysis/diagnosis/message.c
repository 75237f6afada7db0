/* Causes that a fatal message names: the C library's, a logging library's or a sanitizer's. */
#include "analysis/diagnosis/rules.h"

#include "base/macros.h"
#include "base/printable.h"

#include <fnmatch.h>
#include <string.h>

#define DOUBLE_FREE "double-free", "double free, as the C library reports it"
#define HEAP_CORRUPTION "heap-corruption", "heap corruption, as the C library reports it"
#define FAILED_ASSERTION "failed-assertion", "an assertion failed"

/* The first match wins. The patterns are narrow, because a program's own words may be anything. */
static const struct message_cause {
    const char *pattern; /* for fnmatch() */
    const char *kind, *description;
    const char *before_condition; /* what precedes the condition that failed; may be NULL */
} causes[] = {
    /* Rust */
    {"*panicked at *", "panic", "a Rust panic ended the program"},
    /* glog and Abseil */
    {"*] Check failed: *", FAILED_ASSERTION, "] Check failed: "},
    {"*] RAW: Check * failed: *", FAILED_ASSERTION, "] RAW: Check "},
    /* Qt */
    {"ASSERT: \"*", FAILED_ASSERTION, "ASSERT: "},
    {"ASSERT failure in *: \"*", FAILED_ASSERTION, "ASSERT failure in "},
    /* glibc. It says "(out)" of a chunk whose size is wrong, freed before or not. */
    {"Fatal glibc error: malloc*", HEAP_CORRUPTION},
    {"*: malloc.c:*: Assertion `*", HEAP_CORRUPTION},
    {"*: Assertion `*' failed.*", FAILED_ASSERTION, ": Assertion "},
    {"*: Unexpected error: *.", FAILED_ASSERTION},
    {"double free or corruption (out)*", HEAP_CORRUPTION},
    {"double free or corruption (*", DOUBLE_FREE},
    {"free(): double free*", DOUBLE_FREE},
    {"\\*\\*\\* stack smashing detected*", "stack-smashing",
     "stack smashing overwrote a function's canary"},
    {"\\*\\*\\* buffer overflow detected*", "buffer-overflow",
     "buffer overflow, caught by a fortified function"},
    {"[cm]alloc(): *", HEAP_CORRUPTION},
    {"realloc(): *", HEAP_CORRUPTION},
    {"free(): *", HEAP_CORRUPTION},
    {"m??map_chunk(): *", HEAP_CORRUPTION},
    {"malloc_consolidate(): *", HEAP_CORRUPTION},
    {"tcache_thread_shutdown(): *", HEAP_CORRUPTION},
    {"corrupted size vs. prev_size*", HEAP_CORRUPTION},
    {"corrupted double-linked list*", HEAP_CORRUPTION},
    {"invalid fastbin entry*", HEAP_CORRUPTION},
    /* GLib */
    {"*: assertion failed: *", FAILED_ASSERTION, ": assertion failed: "},
    {"*: assertion failed (*", FAILED_ASSERTION, ": assertion failed "},
    {"*: assertion '*' failed", FAILED_ASSERTION, ": assertion "},
    {"*: code should not be reached", FAILED_ASSERTION},
};

/* Up to the first space outside brackets and quotes. glibc opens its quote with a backtick. */
static const char *skip_operand(const char *at)
{
    const char *quote = *at == '`' || *at == '\'' ? strstr(at, "' failed") : NULL;
    if (quote)
        return quote + 1;
    int depth = 0;
    for (bool quoted = false; *at && (*at != ' ' || depth > 0 || quoted); at++) {
        quoted ^= *at == '"';
        if (!quoted)
            depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    }
    return at;
}

/* Only a space separates a condition from the values and the text that follow, which differ from
 * crash to crash. So the condition ends where no operator comes after an operand. */
static const char *copy_condition(struct arena *arena, const char *start)
{
    const char *end = skip_operand(start);
    while (*end == ' ') {
        size_t length = strspn(end + 1, "=!<>&|+-*/%^");
        if (length == 0 || end[length + 1] != ' ')
            break;
        end = skip_operand(end + length + 2);
    }
    return printable_format(arena, "%.*s", (int)(end - start), start);
}

bool diagnose_fatal_message(const struct diagnosis_context *context)
{
    const char *message = context_fatal_message(context);
    if (!message[0])
        return false;
    context->diagnosis->quotes_message = true;
    for (const struct message_cause *cause = causes; cause < causes + COUNT(causes); cause++) {
        if (fnmatch(cause->pattern, message, 0) != 0)
            continue;
        if (cause->before_condition)
            context->diagnosis->subject =
                copy_condition(context->report->arena, strstr(message, cause->before_condition) +
                                                           strlen(cause->before_condition));
        return set_cause(context, cause->kind, "%s: %s", cause->description, message);
    }
    return set_cause(context, "abort", "the program aborted: %s", message);
}

/* The words after "XSanitizer: " or "runtime error: ", up to the first that describes this one
 * case, such as an address, a size or a path. */
static const char *sanitizer_error_type(struct arena *arena, const char *message)
{
    const char *runtime_error = strstr(message, "runtime error: ");
    const char *summary = strstr(message, "SUMMARY: ");
    const char *tool = strstr(summary ? summary : message, "Sanitizer: ");
    if (!runtime_error && !tool)
        return "";
    const char *start = strchr(runtime_error ? runtime_error : tool, ':') + 2;
    size_t length =
        strspn(start, runtime_error ? "abcdefghijklmnopqrstuvwxyz "
                                    : "abcdefghijklmnopqrstuvwxyz-ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return printable_format(arena, "%.*s", (int)length, start);
}

/* The handler reports a crash without a signal only when a sanitizer is about to exit. */
bool diagnose_sanitizer_error(const struct diagnosis_context *context)
{
    const struct report *report = context->report;
    const char *message = report->abort_message;
    if (report->is_foreign || !report->crashed_thread)
        return false;
    if (!message[0])
        return set_cause(context, "sanitizer",
                         "a sanitizer found an error, and described it on stderr");
    size_t length = strcspn(message, "\n");
    if (message[length])
        add_evidence(context, "%s", message + length + 1);
    context->diagnosis->subject = sanitizer_error_type(report->arena, message);
    context->diagnosis->quotes_message = true;
    return set_cause(context, "sanitizer", "a sanitizer found an error: %.*s", (int)length,
                     message);
}

#include "analysis/runtime.h"

#include "base/macros.h"
#include "base/text.h"

#include <fnmatch.h>
#include <signal.h>
#include <string.h>

/* The program's frames that may lie between a fatal call and the signal: a handler of its own. */
enum { HANDLER_DEPTH_LIMIT = 8 };

/* Lists of names, each followed by a space. One that ends in '*' is a prefix. */
static const char runtime_modules[] =
    "libc.so* libc-2.* libpthread* libm.so* ld-linux* ld-musl* ld64.so* ld.so* libstdc++.so* "
    "libc++.so* libc++abi.so* libgcc_s* libunwind.so* libasan.so* libtsan.so* libubsan.so* "
    "libfaultline.so* libfaultline-* linux-vdso* linux-gate* [vdso] ";

/* Libraries that programs use as they use the C library, and that abort on their behalf. */
static const char base_modules[] =
    "libglog.so* libglog-* libabsl_* libabseil* libQt5Core.so* libQt6Core.so* libglib-2.0.so* ";

/* The same code is known by name where it was linked statically. */
static const char allocator_functions[] =
    "malloc calloc realloc free cfree __libc_malloc __libc_calloc __libc_realloc __libc_free "
    "_int_malloc _int_realloc _int_free* malloc_consolidate munmap_chunk unlink_chunk* sysmalloc ";
static const char library_functions[] =
    "__mem* __str* __stp* __wcs* __wmem* __vfprintf* __printf* _IO_* memcpy memmove memset memcmp "
    "strlen strcmp strcpy printf fprintf snprintf __libc_start* start_thread __clone* _start ";

/* Calls that end the process, and may first run a handler that the program has installed. */
static const char reporting_calls[] =
    "std::terminate __cxa_throw __cxa_rethrow core::panicking::* std::panicking::begin_panic "
    "google::LogMessage* QMessageLogger::fatal g_log g_logv g_log_structured* ";
/* The other calls whose one purpose is to end it. */
static const char aborting_calls[] =
    "abort raise gsignal kill tgkill pthread_kill __GI_abort __GI_raise __pthread_kill* "
    "std::__throw_* std::__1::__throw_* std::rethrow_exception std::process::abort "
    "std::rt::begin_panic* std::rt::panic_* core::intrinsics::abort g_abort ";
/* An assertion says itself where it failed, so it is not among those. */
static const char other_machinery[] =
    "__GI_* __restore_sigs __assert* __libc_message* __libc_fatal __libc_assert_fail "
    "__malloc_assert malloc_printerr __fortify_fail __chk_fail __stack_chk_fail* "
    "__cxa_* __cxxabiv1::* __gnu_cxx::__verbose* __gxx_personality* __clang_call_terminate "
    "_Unwind_* std::__glibcxx_assert* std::sys::* std::sys_common::* std::panicking::* "
    "core::result::unwrap_failed core::option::expect_failed core::option::unwrap_failed "
    "panic_abort::* rust_panic* rust_begin_unwind __rust* "
    "__sanitizer* __asan* __lsan* __msan* __tsan* __ubsan* faultline_* ";
static const char logging_functions[] =
    "google::glog_internal* google::logging_fail absl::* QMessageLogger::* qt_message* qt_assert* "
    "qAbort* qTerminate* qBadAlloc* _g_log_* g_log_* g_assertion_message* ";

/* Accepts a NULL name. */
static bool is_listed(const char *name, const char *list)
{
    for (const char *end; name && (end = strchr(list, ' ')) != NULL; list = end + 1) {
        bool is_prefix = end[-1] == '*';
        size_t length = (size_t)(end - list) - is_prefix;
        if (name[0] == list[0] && strncmp(name, list, length) == 0 &&
            (is_prefix || name[length] == '\0'))
            return true;
    }
    return false;
}

static bool function_is_listed(const struct analysis_frame *frame, const char *list)
{
    /* A C++ function may have the short name of a C function, as raise(std::string) has. */
    return is_listed(frame->short_name, list) &&
           (strpbrk(frame->short_name, ":_ABCDEFGHIJKLMNOPQRSTUVWXYZ") ||
            !strchr(frame->function, '('));
}

static bool module_is_listed(const struct analysis_frame *frame, const char *list)
{
    return frame->module && is_listed(text_base_name(frame->module->path), list);
}

static bool is_runtime(const struct analysis_frame *frame)
{
    return (frame->machine->flags & FRAME_TRAMPOLINE) || module_is_listed(frame, runtime_modules) ||
           function_is_listed(frame, allocator_functions) ||
           function_is_listed(frame, library_functions) ||
           function_is_listed(frame, reporting_calls) ||
           function_is_listed(frame, aborting_calls) || function_is_listed(frame, other_machinery);
}

bool runtime_is_in_base_library(const struct analysis_frame *frame)
{
    return module_is_listed(frame, base_modules);
}

static bool is_runtime_or_logging(const struct analysis_frame *frame)
{
    return is_runtime(frame) || runtime_is_in_base_library(frame) ||
           function_is_listed(frame, logging_functions);
}

static bool is_standard_library(const struct analysis_frame *frame);

/* Rust's runtime has generic functions, into which a thread's or a caught closure is inlined. */
static bool is_own_rust_code(const struct analysis_frame *frame)
{
    return frame->file && text_ends_with(frame->file, ".rs") && !is_standard_library(frame);
}

/* Returns the end of the matching frames that begin at `start`, with what was inlined into them. */
static size_t skip_frames(const struct analysis_thread *thread, size_t start,
                          bool (*matches)(const struct analysis_frame *))
{
    for (size_t i = start; i < thread->frame_count; i++) {
        if (matches(&thread->frames[i]))
            start = i + 1;
        else if (!thread->frames[i].inlined || is_own_rust_code(&thread->frames[i]))
            break;
    }
    return start;
}

bool runtime_is_in_allocator(const struct analysis_thread *thread)
{
    for (size_t i = 0, count = skip_frames(thread, 0, is_runtime); i < count; i++) {
        if (function_is_listed(&thread->frames[i], allocator_functions))
            return true;
    }
    return false;
}

/* GLib ends a fatal error with a breakpoint, and a sanitizer with no signal at all. */
static bool raised_by_thread(const struct report *report)
{
    const struct report_signal *signal = &report->signal;
    if (report->kind != REPORT_CRASH)
        return report->kind == REPORT_REQUESTED;
    if (signal->code <= 0 && signal->sender_pid != 0)
        return signal->sender_pid == report->pid;
    return signal->number == SIGABRT || signal->number == SIGTRAP || signal->number == 0 ||
           signal->code == SI_TKILL;
}

static size_t count_machinery(const struct analysis_thread *thread)
{
    size_t count = skip_frames(thread, 0, is_runtime_or_logging);
    for (size_t i = count; i < MIN(thread->frame_count, count + HANDLER_DEPTH_LIMIT); i++) {
        if (function_is_listed(&thread->frames[i], reporting_calls) ||
            function_is_listed(&thread->frames[i], "__cxxabiv1::__terminate std::__terminate "
                                                   "std::panicking::rust_panic_with_hook "
                                                   "std::panicking::panic_with_hook "))
            count = skip_frames(thread, i, is_runtime_or_logging);
    }
    return count;
}

void runtime_mark_machinery(const struct report *report, struct analysis_thread *thread)
{
    size_t count = raised_by_thread(report) ? count_machinery(thread) : 0;
    for (size_t i = 0; i < count; i++)
        thread->frames[i].is_machinery = true;
}

bool runtime_is_fatal_call(const struct analysis_frame *frame)
{
    /* Abseil's names have a namespace that changes with each release. */
    if (function_is_listed(frame, "absl::* "))
        return strstr(frame->short_name, "log_internal::") ||
               strstr(frame->short_name, "logging_internal::");
    return function_is_listed(frame, reporting_calls) || function_is_listed(frame, aborting_calls);
}

/* Such as core::fmt::write, or <[T] as core::fmt::Debug>::fmt for a type that is in no crate. */
static bool has_rust_library_name(const struct analysis_frame *frame)
{
    static const char crates[] = "core::* alloc::* std::* ";
    const char *name = frame->short_name;
    if (!name || name[0] != '<') /* C++ has such namespaces too, but its names have parameters */
        return is_listed(name, crates) && !strchr(frame->function, '(');
    const char *trait = strstr(name, " as ");
    if (trait && !memchr(name, ':', (size_t)(trait - name)))
        return is_listed(trait + strlen(" as "), crates);
    return is_listed(name + 1, crates) && trait && is_listed(trait + strlen(" as "), crates);
}

/* The standard library's own versions of these are in its headers. */
static bool may_be_specialized(const struct analysis_frame *frame)
{
    return frame->file && !strstr(frame->file, "libstdc++") && !strstr(frame->file, "libcxx") &&
           function_is_listed(frame, "std::hash::* std::less::* std::equal_to::* "
                                     "std::default_delete::* std::formatter::* ");
}

/* Clang finds GCC's headers by way of "/usr/bin/../lib". */
static bool is_in_system_file(const struct analysis_frame *frame)
{
    char normal[PATH_MAX];
    const char *path = strstr(frame->file, "/../") ? frame_normal_path(frame, normal) : frame->file;
    return is_listed(path, "/rustc/* /rust/deps/* /usr/src/rustc-* /usr/include/* /usr/lib/gcc* "
                           "/usr/lib/llvm* /usr/lib/clang/* ") ||
           strstr(path, "/include/c++/") || strstr(path, "/rustlib/src/rust/");
}

static bool is_standard_library(const struct analysis_frame *frame)
{
    return (function_is_listed(frame, "std::* __gnu_cxx::* ") && !may_be_specialized(frame)) ||
           has_rust_library_name(frame) || (frame->file && is_in_system_file(frame));
}

/* GCC ends a function with a jump to its hook, whose return then takes the fault. */
static bool is_return_stack_hook(const struct analysis_frame *frame)
{
    for (; frame->inlined; frame++)
        continue;
    return is_listed(frame->function, "__cyg_profile_func_* ");
}

bool runtime_is_own_frame(const struct analysis_frame *frame)
{
    return (frame->module || frame->is_jit) && !frame->is_data && !frame->is_machinery &&
           !is_runtime(frame) && !is_standard_library(frame) && !is_return_stack_hook(frame);
}

/* For a frame that has a name. */
static const char *name_without_scope(const struct analysis_frame *frame)
{
    const char *scope = strrchr(frame->short_name, ':');
    return scope ? scope + 1 : frame->short_name;
}

/* Without its scope, and in any letter case. */
static bool name_matches(const struct analysis_frame *frame, const char *const *patterns,
                         size_t count)
{
    for (size_t i = 0; frame->short_name && i < count; i++) {
        if (fnmatch(patterns[i], name_without_scope(frame), FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

bool runtime_is_named_like_helper(const struct analysis_frame *frame)
{
    static const char *const patterns[] = {"die",           "*_die",        "fail",
                                           "*fatal*",       "*panic",       "*unreachable",
                                           "*assert*fail*", "*check*fail*", "*assert*handler"};
    return name_matches(frame, patterns, COUNT(patterns));
}

bool runtime_is_named_like_allocator(const struct analysis_frame *frame)
{
    static const char *const patterns[] = {"*malloc*", "*calloc*", "*realloc*",
                                           "*strdup",  "*strndup", "operator new*"};
    return name_matches(frame, patterns, COUNT(patterns));
}

bool runtime_is_named_like_check(const struct analysis_frame *frame)
{
    static const char *const patterns[] = {"check",  "require", "ensure",      "expect",
                                           "verify", "assert",  "assert_true", "assert_that"};
    if (!name_matches(frame, patterns, COUNT(patterns)))
        return false;
    /* One that takes nothing, such as Cart::verify(), holds the condition itself. */
    const char *parameters = strrchr(frame->function, '(');
    return !parameters || parameters[1] != ')';
}

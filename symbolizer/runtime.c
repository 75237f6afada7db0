#include "symbolizer/runtime.h"

#include "base/macros.h"
#include "base/text.h"

#include <signal.h>
#include <string.h>

/* A name that ends in '*' is a prefix. */
static const char runtime_modules[][20] = {
    "libc.so*",         "libc-2.*",          "libpthread*",   "libm.so*",
    "ld-linux*",        "ld-musl*",          "ld64.so*",      "ld.so*",
    "libstdc++.so*",    "libc++.so*",        "libc++abi.so*", "libgcc_s*",
    "libunwind.so*",    "libasan.so*",       "libtsan.so*",   "libubsan.so*",
    "libfaultline.so*", "libfaultline-pre*", "linux-vdso*",   "linux-gate*",
    "[vdso]",
};

/* The same code where it was linked statically, or inlined. */
static const char machinery_functions[][28] = {
    "abort",
    "raise",
    "gsignal",
    "kill",
    "tgkill",
    "pthread_kill",
    "__pthread_kill*",
    "__GI_*",
    "__restore_sigs",
    "a_crash",
    "__assert*",
    "__libc_message*",
    "__libc_fatal",
    "__libc_assert_fail",
    "__malloc_assert",
    "malloc_printerr",
    "malloc_consolidate",
    "munmap_chunk",
    "unlink_chunk*",
    "sysmalloc",
    "_int_free*",
    "_int_malloc",
    "_int_realloc",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "cfree",
    "__libc_malloc",
    "__libc_calloc",
    "__libc_realloc",
    "__libc_free",
    "__fortify_fail",
    "__chk_fail",
    "__stack_chk_fail*",
    "__cxa_*",
    "__cxxabiv1::*",
    "__gnu_cxx::__verbose*",
    "__gxx_personality*",
    "__clang_call_terminate",
    "_Unwind_*",
    "std::terminate*",
    "std::__throw_*",
    "std::__glibcxx_assert*",
    "std::rethrow_exception*",
    "std::sys::*",
    "std::sys_common::*",
    "std::panicking::*",
    "std::process::abort*",
    "core::panicking::*",
    "core::result::unwrap_fail*",
    "core::option::expect_fail*",
    "panic_abort::*",
    "rust_panic*",
    "rust_begin_unwind",
    "__rust*",
    "__sanitizer*",
    "__asan*",
    "__tsan*",
    "__ubsan*",
    "faultline_*",
};

static bool name_matches(const char *name, const char *pattern)
{
    size_t length = strlen(pattern);
    return pattern[length - 1] == '*' ? strncmp(name, pattern, length - 1) == 0
                                      : strcmp(name, pattern) == 0;
}

static bool in_runtime_module(const struct analysis_frame *frame)
{
    const char *name = frame->module ? text_base_name(frame->module->path) : NULL;
    for (size_t i = 0; name && i < COUNT(runtime_modules); i++) {
        if (name_matches(name, runtime_modules[i]))
            return true;
    }
    return false;
}

static bool is_machinery_function(const char *function)
{
    for (size_t i = 0; function && i < COUNT(machinery_functions); i++) {
        if (name_matches(function, machinery_functions[i]))
            return true;
    }
    return false;
}

static bool raised_by_thread(const struct report *report)
{
    const struct report_signal *signal = &report->signal;
    if (report->kind != REPORT_CRASH)
        return report->kind == REPORT_REQUESTED;
    if (signal->code <= 0 && signal->sender_pid != 0)
        return signal->sender_pid == report->pid;
    return signal->number == SIGABRT || signal->code == SI_TKILL;
}

void runtime_mark_machinery(const struct report *report, struct analysis_thread *thread)
{
    bool raised = raised_by_thread(report);
    size_t count = 0;
    for (size_t i = 0; raised && i < thread->frame_count; i++) {
        const struct analysis_frame *frame = &thread->frames[i];
        if (in_runtime_module(frame) || is_machinery_function(frame->function))
            count = i + 1;
        else if (!frame->inlined)
            break;
    }
    for (size_t i = 0; i < count; i++)
        thread->frames[i].is_machinery = true;
}

static bool is_standard_library(const struct analysis_frame *frame)
{
    const char *function = frame->function ? frame->function : "";
    const char *file = frame->file ? frame->file : "";
    return name_matches(function, "std::*") || name_matches(file, "/rustc/*") ||
           name_matches(file, "/usr/include/*") || strstr(file, "/include/c++/");
}

bool runtime_is_own_frame(const struct analysis_frame *frame)
{
    return (frame->module || frame->is_jit) && !frame->is_machinery && !in_runtime_module(frame) &&
           !is_standard_library(frame);
}

const struct analysis_frame *runtime_find_culprit(const struct analysis_thread *thread)
{
    const struct analysis_frame *fallback = NULL;
    for (size_t i = 0; i < thread->frame_count; i++) {
        const struct analysis_frame *frame = &thread->frames[i];
        if (runtime_is_own_frame(frame))
            return frame;
        if (!fallback || (fallback->is_machinery && !frame->is_machinery))
            fallback = frame;
    }
    return fallback;
}

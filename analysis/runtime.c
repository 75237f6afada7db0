#include "analysis/runtime.h"

#include "base/text.h"

#include <signal.h>
#include <string.h>

/* Lists of names, each followed by a space. One that ends in '*' is a prefix. */
static const char runtime_modules[] =
    "libc.so* libc-2.* libpthread* libm.so* ld-linux* ld-musl* ld64.so* ld.so* libstdc++.so* "
    "libc++.so* libc++abi.so* libgcc_s* libunwind.so* libasan.so* libtsan.so* libubsan.so* "
    "libfaultline.so* libfaultline-preload.so* linux-vdso* linux-gate* [vdso] ";

/* The same code is known by name where it was linked statically. */
static const char allocator_functions[] =
    "malloc calloc realloc free cfree __libc_malloc __libc_calloc __libc_realloc __libc_free "
    "_int_malloc _int_realloc _int_free* malloc_consolidate munmap_chunk unlink_chunk* sysmalloc ";
static const char machinery_functions[] =
    "abort raise gsignal kill tgkill pthread_kill __pthread_kill* __GI_* __restore_sigs __assert* "
    "__libc_message* __libc_fatal __libc_assert_fail __malloc_assert malloc_printerr "
    "__fortify_fail __chk_fail __stack_chk_fail* "
    "__cxa_* __cxxabiv1::* __gnu_cxx::__verbose* __gxx_personality* __clang_call_terminate "
    "_Unwind_* std::terminate* std::__throw_* std::__glibcxx_assert* std::rethrow_exception* "
    "std::sys::* std::sys_common::* std::panicking::* std::process::abort* core::panicking::* "
    "core::result::unwrap_failed* core::option::expect_failed* panic_abort::* rust_panic* "
    "rust_begin_unwind __rust* __sanitizer* __asan* __tsan* __ubsan* faultline_* ";

/* Accepts a NULL name. */
static bool is_listed(const char *name, const char *list)
{
    for (const char *end; name && (end = strchr(list, ' ')) != NULL; list = end + 1) {
        bool is_prefix = end[-1] == '*';
        size_t length = (size_t)(end - list) - is_prefix;
        if (strncmp(name, list, length) == 0 && (is_prefix || name[length] == '\0'))
            return true;
    }
    return false;
}

static bool in_runtime_module(const struct analysis_frame *frame)
{
    return frame->module && is_listed(text_base_name(frame->module->path), runtime_modules);
}

/* How many of the innermost frames are the runtime's, with what was inlined into them. */
static size_t count_runtime_frames(const struct analysis_thread *thread)
{
    size_t count = 0;
    for (size_t i = 0; i < thread->frame_count; i++) {
        const struct analysis_frame *frame = &thread->frames[i];
        if (in_runtime_module(frame) || is_listed(frame->function, machinery_functions) ||
            is_listed(frame->function, allocator_functions))
            count = i + 1;
        else if (!frame->inlined)
            break;
    }
    return count;
}

bool runtime_is_in_allocator(const struct analysis_thread *thread)
{
    for (size_t i = 0, count = count_runtime_frames(thread); i < count; i++) {
        if (is_listed(thread->frames[i].function, allocator_functions))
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
    size_t count = raised_by_thread(report) ? count_runtime_frames(thread) : 0;
    for (size_t i = 0; i < count; i++)
        thread->frames[i].is_machinery = true;
}

static bool is_standard_library(const struct analysis_frame *frame)
{
    return is_listed(frame->function, "std::* ") ||
           is_listed(frame->file,
                     "/rustc/* /usr/include/* /usr/lib/gcc* /usr/lib/llvm* /usr/lib/clang/* ") ||
           (frame->file && strstr(frame->file, "/include/c++/"));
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
    return (frame->module || frame->is_jit) && !frame->is_machinery && !in_runtime_module(frame) &&
           !is_standard_library(frame) && !is_return_stack_hook(frame);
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

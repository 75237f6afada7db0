/* A fatal message: sought in the frames of a thread that has aborted, and then diagnosed. The input
 * is that thread's stack, in which a word below the stack's size points into it. Its size decides
 * which of GLib's functions is on the stack, if any. It is also taken for a sanitizer's output. */
#include "tests/fuzz/fuzz.h"

#include "base/macros.h"
#include "handler/arch/native.h"
#include "handler/message/fatal_message.h"
#include "tests/fuzz/render.h"

#include <signal.h>
#include <string.h>

enum { TID = 4711, FIRST_FRAME_SIZE = 128, STACK_SIZE = 3456 };

static uintptr_t stack[STACK_SIZE / sizeof(uintptr_t)];

/* This program stands in for GLib, whose functions are found by name. */
extern const char __ehdr_start[], _end[];
void g_logv(void), g_log_structured_array(void), __sanitizer_on_print(const char *text);

void g_logv(void)
{
    abort();
}

void g_log_structured_array(void)
{
    exit(1);
}

static void put_glib_on_stack(struct report *report, struct frame *frame, void (*function)(void))
{
    static struct report_module glib = {
        .path = "libglib-2.0.so.0", .is_executable = true, .deleted = true};
    glib.range = (struct range){(uintptr_t)__ehdr_start, (uintptr_t)_end};
    report->modules = &glib;
    report->module_count = 1;
    frame->pc = (uintptr_t)function + 1;
}

static void fill_stack(const uint8_t *bytes, size_t size)
{
    memset(stack, 0, sizeof stack);
    memcpy(stack, bytes, MIN(size, sizeof stack - 1));
    for (size_t i = 0; i + 1 < COUNT(stack); i++)
        if (stack[i] != 0 && stack[i] < sizeof stack)
            stack[i] += (uintptr_t)stack;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct arena arena = {.supplier = &arena_heap};
    uintptr_t sp = (uintptr_t)stack;
    struct frame frames[] = {{0x1010, sp, TRUST_CONTEXT, FRAME_EXACT_PC},
                             {0x1021, sp + FIRST_FRAME_SIZE, TRUST_CFI},
                             {0x1032, sp + sizeof stack, TRUST_CFI}};
    struct report_thread thread = {
        TID, "main", .stack = {frames, COUNT(frames), .stop_reason = STOP_END_OF_STACK}};
    /* The upper half counts as the heap, where GLib keeps its text. */
    struct report_mapping mappings[] = {
        {{sp, sp + sizeof stack / 2}, 0, "", MAPPING_READ | MAPPING_WRITE},
        {{sp + sizeof stack / 2, sp + sizeof stack}, 0, "", MAPPING_READ | MAPPING_WRITE}};
    struct report report;
    report_init(&report, &arena);
    report.signal = (struct report_signal){SIGABRT, SI_TKILL, .sender_pid = TID};
    report.pid = TID;
    report.cpu = native_cpu;
    report.crashed_thread = report.threads = &thread;
    report.thread_count = 1;
    report.mappings = mappings;
    report.mapping_count = COUNT(mappings);

    fill_stack(bytes, size);
    if (size % 8 >= 6)
        put_glib_on_stack(&report, &frames[1], size % 2 ? g_logv : g_log_structured_array);
    __sanitizer_on_print(arena_copy(&arena, bytes, size));
    fatal_message_read(&report, &(struct memory_probe){0});
    report.module_count = 0;
    if (!report.abort_message[0])
        report.abort_message = arena_copy(&arena, bytes, size);
    if (strstr(report.abort_message, "Sanitizer") || strstr(report.abort_message, "runtime error"))
        report.signal = (struct report_signal){0};
    render_every_way(&report, (struct analysis_options){0});
    arena_release(&arena);
    return 0;
}

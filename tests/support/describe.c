#include "tests/support/describe.h"

#include "base/text.h"
#include "report/load.h"
#include "report/minidump/write.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each line is a label, some strings, and then numbers. */
#define LINE(label, strings, ...)                                                                  \
    describe_line(out, label, strings, (const uint64_t[]){__VA_ARGS__},                            \
                  sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void describe_line(FILE *out, const char *label, const char *const *strings,
                          const uint64_t *numbers, size_t count)
{
    fprintf(out, "%s:", label);
    for (; strings && *strings; strings++)
        fprintf(out, " '%s'", *strings);
    for (size_t i = 0; i < count; i++)
        fprintf(out, " %llx", (unsigned long long)numbers[i]);
    fputc('\n', out);
}

static uint64_t hash(const void *bytes, uint64_t size)
{
    return text_hash(TEXT_HASH_START, bytes, (size_t)size);
}

static void describe_process(FILE *out, const struct report *report)
{
    const struct report_signal *signal = &report->signal;
    LINE("report", STRINGS(report->id, report->product, report->version), report->kind,
         report->time, report->pid, report->is_foreign);
    LINE("upload", STRINGS(report->destination), report->destination_hash, report->consent,
         report->privacy);
    LINE("system",
         STRINGS(report->cpu ? report->cpu->name : "", report->cpu_name, report->cpu_model,
                 report->kernel, report->distribution),
         report->cpu_count, report->descriptor_count);
    LINE("cause",
         STRINGS(report->reason, report->abort_message, report->exception_type,
                 report->exception_what),
         (uint32_t)signal->number, (uint32_t)signal->code, signal->address, signal->access,
         signal->sender_pid, signal->sender_uid, signal->syscall, signal->syscall_arch);
    const struct heap_error *heap = &report->heap_error;
    LINE("heap", NULL, heap->kind, heap->block, heap->size, (uint64_t)heap->offset,
         heap->is_guarded, heap->went_on);
}

static void describe_thread(FILE *out, const struct report *report,
                            const struct report_thread *thread)
{
    const struct stack *stack = &thread->stack;
    const struct overwritten_return *overwritten = &stack->overwritten;
    LINE("thread", STRINGS(thread->name), thread->tid, thread == report->crashed_thread,
         thread->stack_memory.start, thread->stack_memory.end);
    for (unsigned i = 0; i < REGISTER_LIMIT; i++)
        if (registers_has(&thread->registers, i))
            LINE("register", NULL, i, thread->registers.value[i]);
    LINE("stack", NULL, stack->stop_reason, stack->omitted, stack->omitted_at,
         overwritten->detected, overwritten->frame, overwritten->expected, overwritten->found);
    for (uint32_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        LINE("frame", NULL, frame->pc, frame->sp, frame->trust, frame->flags);
    }
}

static void describe_addresses(FILE *out, const struct report *report)
{
    for (size_t i = 0; i < report->module_count; i++) {
        const struct report_module *module = &report->modules[i];
        LINE("module", STRINGS(module->path), module->range.start, module->range.end,
             hash(module->build_id, module->build_id_size), module->is_executable, module->deleted);
    }
    for (size_t i = 0; i < report->mapping_count; i++) {
        const struct report_mapping *mapping = &report->mappings[i];
        LINE("mapping", STRINGS(mapping->path), mapping->range.start, mapping->range.end,
             mapping->offset, mapping->permissions, mapping->deleted);
    }
    for (size_t i = 0; i < report->memory_count; i++) {
        struct range range = report->memory[i].range;
        LINE("memory", NULL, range.start, range.end,
             hash(report->memory[i].bytes, range_size(range)));
    }
    for (size_t i = 0; i < report->code_name_count; i++) {
        const struct report_code_name *code = &report->code_names[i];
        LINE("code", STRINGS(code->name), code->range.start, code->range.end, code->is_jit);
    }
}

static void describe_pairs(FILE *out, const char *label, struct report_pairs pairs)
{
    for (size_t i = 0; i < pairs.count; i++)
        LINE(label, STRINGS(pairs.items[i].key, pairs.items[i].value), i);
}

static void describe_strings(FILE *out, const char *label, struct report_strings strings)
{
    for (size_t i = 0; i < strings.count; i++)
        LINE(label, STRINGS(strings.items[i]), i);
}

static void describe_context(FILE *out, const struct report *report)
{
    describe_pairs(out, "limit", report->limits);
    describe_pairs(out, "annotation", report->annotations);
    describe_pairs(out, "variable", report->environment);
    describe_strings(out, "argument", report->command_line);
    describe_strings(out, "omission", report->omissions);
    for (size_t i = 0; i < report->breadcrumb_count; i++) {
        const struct report_breadcrumb *crumb = &report->breadcrumbs[i];
        LINE("breadcrumb", STRINGS(crumb->category, crumb->message), crumb->time);
    }
    for (size_t i = 0; i < report->attachment_count; i++) {
        const struct report_attachment *file = &report->attachments[i];
        LINE("attachment", STRINGS(file->name), hash(file->bytes, file->size), file->address);
    }
    for (size_t i = 0; i < report->detached_attachment_count; i++) {
        const struct report_attachment *file = &report->detached_attachments[i];
        LINE("detached", STRINGS(file->name), file->size, file->address);
    }
}

char *describe_report(const struct report *report)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    describe_process(out, report);
    for (size_t i = 0; i < report->thread_count; i++)
        describe_thread(out, report, &report->threads[i]);
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++) {
        LINE("related", NULL, role);
        if (report->related[role])
            describe_thread(out, report, report->related[role]);
    }
    describe_addresses(out, report);
    describe_context(out, report);
    if (fclose(out) != 0)
        abort();
    return text;
}

struct report *rewrite_report(const struct report *report)
{
    struct faultline_error error;
    int fd = memfd_create("dump", MFD_CLOEXEC);
    struct report *loaded =
        minidump_write(report, fd, &error) ? report_load_descriptor(fd, "the dump", &error) : NULL;
    if (!loaded) {
        warnx("%s", error.message);
        abort();
    }
    close(fd);
    return loaded;
}

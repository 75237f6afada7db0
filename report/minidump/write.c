/* The standard streams, which every minidump reader needs. */
#include "report/minidump/write.h"

#include "base/macros.h"
#include "base/text.h"
#include "report/maps.h"

#include <limits.h>
#include <signal.h>

static size_t context_size(const struct report *report)
{
    return report->cpu ? report->cpu->minidump.context_size : 0;
}

static void write_context(struct minidump_output *output, const struct cpu *cpu,
                          const struct registers *registers)
{
    uint8_t record[MD_CONTEXT_LIMIT] = {0};
    const struct cpu_minidump_layout *layout = &cpu->minidump;
    if (registers->known)
        bytes_store(record + layout->flags_offset, layout->flags_size, output->big_endian,
                    layout->flags);
    for (unsigned i = 0; i < cpu->register_count; i++) {
        const struct cpu_register *slot = &cpu->registers[i];
        if (registers_has(registers, i))
            bytes_store(record + slot->minidump_offset, slot->minidump_size, output->big_endian,
                        registers->value[i]);
    }
    output_bytes(output, record, layout->context_size);
}

/* Returns the offset of the first; the others follow it in the order of the threads. */
static uint32_t write_contexts(struct minidump_output *output, const struct report *report)
{
    uint32_t offset = output->position;
    for (size_t i = 0; report->cpu && i < report->thread_count; i++)
        write_context(output, report->cpu, &report->threads[i].registers);
    output_align(output, 8);
    return offset;
}

static void locate_context(const struct minidump_output *output, struct md_location *location,
                           const struct report *report, uint32_t contexts, size_t thread_index)
{
    size_t size = context_size(report);
    output_locate(output, location, contexts + (uint32_t)(thread_index * size), size);
}

static void describe_memory(const struct minidump_output *output, struct md_memory *entry,
                            const struct report *report, struct range range)
{
    const struct report_memory *memory =
        range_find(report->memory, report->memory_count, sizeof *memory, range.start);
    if (!memory || range.end <= range.start)
        return;
    MD_SET(output, entry->address, range.start);
    output_locate(output, &entry->location,
                  memory->file_offset + (uint32_t)(range.start - memory->range.start),
                  (size_t)(MIN(range.end, memory->range.end) - range.start));
}

static void write_memory(struct minidump_output *output, const struct report *report)
{
    for (size_t i = 0; i < report->memory_count; i++) {
        struct report_memory *memory = &report->memory[i];
        memory->file_offset =
            memory->bytes ? output_bytes(output, memory->bytes, (size_t)range_size(memory->range))
                          : output_live_memory(output, memory->range);
        output_align(output, 8);
    }
    uint32_t stream = output_u32(output, report->memory_count);
    for (size_t i = 0; i < report->memory_count; i++) {
        struct md_memory entry = {0};
        describe_memory(output, &entry, report, report->memory[i].range);
        OUTPUT_STRUCT(output, entry);
    }
    output_end_stream(output, MD_MEMORY_LIST, stream);
}

void minidump_erase_memory(struct minidump_output *output, const struct report *report,
                           struct range range)
{
    size_t i =
        range_search(report->memory, report->memory_count, sizeof *report->memory, range.start);
    for (; i < report->memory_count && report->memory[i].range.start < range.end; i++) {
        const struct report_memory *memory = &report->memory[i];
        uint64_t start = MAX(range.start, memory->range.start);
        output_erase(output, memory->file_offset + (uint32_t)(start - memory->range.start),
                     (size_t)(MIN(range.end, memory->range.end) - start));
    }
}

static void write_threads(struct minidump_output *output, const struct report *report,
                          uint32_t contexts)
{
    uint32_t stream = output_u32(output, report->thread_count);
    for (size_t i = 0; i < report->thread_count; i++) {
        struct md_thread entry = {0};
        MD_SET(output, entry.tid, report->threads[i].tid);
        describe_memory(output, &entry.stack, report, report->threads[i].stack_memory);
        locate_context(output, &entry.context, report, contexts, i);
        OUTPUT_STRUCT(output, entry);
    }
    output_end_stream(output, MD_THREAD_LIST, stream);
}

static bool repeats_previous_name(const struct report *report, size_t index)
{
    return index > 0 && strcmp(report->threads[index].name, report->threads[index - 1].name) == 0;
}

static void write_thread_names(struct minidump_output *output, const struct report *report)
{
    uint32_t name = output->position;
    for (size_t i = 0; i < report->thread_count; i++)
        if (!repeats_previous_name(report, i))
            output_utf16(output, report->threads[i].name);

    uint32_t stream = output_u32(output, report->thread_count);
    for (size_t i = 0; i < report->thread_count; i++) {
        if (i > 0 && !repeats_previous_name(report, i))
            name += output_utf16_size(report->threads[i - 1].name);
        struct md_thread_name entry;
        MD_SET(output, entry.tid, report->threads[i].tid);
        MD_SET(output, entry.name_offset, name);
        OUTPUT_STRUCT(output, entry);
    }
    output_end_stream(output, MD_THREAD_NAMES, stream);
}

/* Readers take the first module for the main program. */
static const struct report_module *module_in_file_order(const struct report *report,
                                                        size_t executable, size_t index)
{
    return &report->modules[index == 0 ? executable : index - (index <= executable)];
}

static void write_modules(struct minidump_output *output, const struct report *report)
{
    const struct report_module *main_program = report_executable(report);
    size_t executable = main_program ? (size_t)(main_program - report->modules) : 0;
    uint32_t details = output->position;
    for (size_t i = 0; i < report->module_count; i++) {
        const struct report_module *module = module_in_file_order(report, executable, i);
        output_utf16(output, module->path);
        output_u32(output, MD_BUILD_ID_SIGNATURE);
        output_bytes(output, module->build_id, module->build_id_size);
        output_align(output, 4);
    }

    uint32_t stream = output_u32(output, report->module_count);
    for (size_t i = 0; i < report->module_count; i++) {
        const struct report_module *module = module_in_file_order(report, executable, i);
        struct md_module entry = {0};
        MD_SET(output, entry.address, module->range.start);
        MD_SET(output, entry.size, MIN(range_size(module->range), UINT32_MAX));
        MD_SET(output, entry.name_offset, details);
        details += output_utf16_size(module->path);
        uint32_t record_size = (uint32_t)sizeof(md_u32) + module->build_id_size;
        if (module->build_id_size > 0)
            output_locate(output, &entry.code_view, details, record_size);
        details += ALIGN_UP(record_size, 4);
        OUTPUT_STRUCT(output, entry);
    }
    output_end_stream(output, MD_MODULE_LIST, stream);
}

static void write_exception(struct minidump_output *output, const struct report *report,
                            uint32_t contexts)
{
    const struct report_signal *signal = &report->signal;
    const struct report_thread *thread = report->crashed_thread;
    if (!thread && !signal->number)
        return;
    struct md_exception entry = {0};
    if (thread) {
        MD_SET(output, entry.tid, thread->tid);
        locate_context(output, &entry.context, report, contexts,
                       (size_t)(thread - report->threads));
    }
    MD_SET(output, entry.code, signal->number ? (uint32_t)signal->number : MD_DUMP_REQUESTED);
    MD_SET(output, entry.flags, signal->code);
    MD_SET(output, entry.address, signal->address);
    bool sent = signal->number && signal->code <= 0;
    if (sent || signal->number == SIGSYS) {
        MD_SET(output, entry.parameter_count, 2);
        MD_SET(output, entry.parameters[0], sent ? signal->sender_pid : signal->syscall);
        MD_SET(output, entry.parameters[1], sent ? signal->sender_uid : signal->syscall_arch);
    }
    output_end_stream(output, MD_EXCEPTION, OUTPUT_STRUCT(output, entry));
}

static void write_system(struct minidump_output *output, const struct report *report)
{
    struct md_system_info system = {0};
    MD_SET(output, system.architecture,
           report->cpu ? report->cpu->minidump.architecture : MD_ARCHITECTURE_UNKNOWN);
    MD_SET(output, system.cpu_count, MIN(report->cpu_count, UINT8_MAX));
    MD_SET(output, system.platform, MD_PLATFORM_LINUX);
    MD_SET(output, system.description_offset, output_utf16(output, report->kernel));
    output_end_stream(output, MD_SYSTEM_INFO, OUTPUT_STRUCT(output, system));

    struct md_misc_info misc = {0};
    MD_SET(output, misc.size, sizeof misc);
    MD_SET(output, misc.flags, MD_MISC_HAS_PID);
    MD_SET(output, misc.pid, report->pid);
    output_end_stream(output, MD_MISC_INFO, OUTPUT_STRUCT(output, misc));
}

static void write_maps(struct minidump_output *output, const struct report *report)
{
    uint32_t stream = output->position;
    for (size_t i = 0; i < report->mapping_count; i++) {
        char bytes[PATH_MAX + 128];
        struct text line = TEXT_IN(bytes);
        maps_format_line(&line, &report->mappings[i]);
        output_bytes(output, line.bytes, line.length);
    }
    if (report->mapping_count > 0)
        output_end_stream(output, MD_LINUX_MAPS, stream);
}

void minidump_write_process(struct minidump_output *output, const struct report *report)
{
    uint32_t contexts = write_contexts(output, report);
    write_memory(output, report);
    write_threads(output, report, contexts);
    write_thread_names(output, report);
    write_modules(output, report);
    write_exception(output, report, contexts);
    write_system(output, report);
    write_maps(output, report);
    minidump_write_facts(output, report);
}

bool minidump_write(const struct report *report, int fd, struct faultline_error *error)
{
    struct minidump_output output;
    output_open(&output, report, fd);
    minidump_write_process(&output, report);
    minidump_write_frames(&output, report);
    minidump_write_context(&output, report);
    return output_commit(&output, report, error);
}

#include "handler/walk/live_process.h"

#include "base/macros.h"
#include "handler/walk/loaded_modules.h"
#include "handler/walk/thread_stack.h"
#include "report/process/image.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

static uint64_t program_entry, loader_entry;

void live_process_prepare(void)
{
    const ElfW(Ehdr) *loader = (const ElfW(Ehdr) *)getauxval(AT_BASE);
    loader_entry = loader ? (uintptr_t)loader + loader->e_entry : 0;
    program_entry = getauxval(AT_ENTRY);
    live_cfi_load();
}

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    struct live_process *process = context;
    struct line_cache *lines = process->lines;
    uint64_t start = ALIGN_DOWN(address, LINE_SIZE);
    if (!lines || start == 0 || size > LINE_SIZE - (address - start))
        return memory_read(&process->probe, address, buffer, size);

    size_t line = start / LINE_SIZE % LINE_COUNT;
    if (lines->address[line] != start) {
        bool is_read = memory_read(&process->probe, start, lines->bytes[line], LINE_SIZE);
        lines->address[line] = is_read ? start : 0;
        if (!is_read)
            return false;
    }
    memcpy(buffer, lines->bytes[line] + (address - start), size);
    return true;
}

static const struct report_code_name *find_jit_code(const struct live_process *process,
                                                    uint64_t address)
{
    return process->report ? report_find_code_name(process->report, address) : NULL;
}

static const struct report_mapping *find_mapping(const struct live_process *process,
                                                 uint64_t address)
{
    return process->report ? report_find_mapping(process->report, address) : NULL;
}

static enum code_kind classify(void *context, uint64_t address)
{
    struct live_process *process = context;
    const struct report_mapping *mapping = find_mapping(process, address);
    if (mapping)
        return mapping->permissions & MAPPING_EXECUTE ? CODE_PRESENT : CODE_NONE;
    if (process->knows_all_mappings || memory_readable_size(&process->probe, address, 1) == 0)
        return CODE_NONE;
    return find_jit_code(process, address) ? CODE_PRESENT : CODE_MAYBE;
}

static bool find_function(void *context, uint64_t address, struct range *function)
{
    struct live_process *process = context;
    const struct report_code_name *jit = find_jit_code(process, address);
    *function = jit ? jit->range : live_cfi_find(&process->cfi, address)->function;
    return range_size(*function) > 0;
}

static enum step_result step_cfi(void *context, uint64_t address, const struct walk_frame *callee,
                                 struct walk_frame *caller)
{
    struct live_process *process = context;
    return live_cfi_step(&process->cfi, address, callee, caller);
}

static uint64_t find_stack_end(void *context, uint64_t address)
{
    const struct live_process *process = context;
    if (!process->report) /* the thread is walking itself */
        return range_contains(thread_stack_known(), address) ? thread_stack_known().end : 0;
    const struct report_mapping *mapping = find_mapping(process, address);
    return mapping ? mapping->range.end : 0;
}

static const struct cfi_rule *find_cfi_rule(void *context, uint64_t address)
{
    struct live_process *process = context;
    return &live_cfi_find(&process->cfi, address)->rule;
}

static bool find_module(void *context, uint64_t address, struct cfi_module *found)
{
    const struct live_process *process = context;
    if (!process->report)
        return loaded_modules_find(address, found);
    const struct report_module *module = report_find_module(process->report, address);
    if (module)
        *found = (struct cfi_module){module->range, module->eh_frame_hdr};
    return module != NULL;
}

static bool find_segment(void *context, uint64_t address, uint32_t type, struct range *segment)
{
    struct live_process *process = context;
    struct cfi_module module;
    struct image image;
    if (!find_module(context, address, &module) ||
        !image_read(&image, &process->probe, module.range.start))
        return false;
    const ElfW(Phdr) *header = image_segment(&image, type);
    if (header)
        *segment = (struct range){image.bias + header->p_vaddr,
                                  image.bias + header->p_vaddr + header->p_memsz};
    return header != NULL;
}

void live_process_begin(struct live_process *process, const struct report *report,
                        const struct cpu *cpu, struct live_cfi_entry *entries, size_t capacity)
{
    static const struct walk_accessors accessors = {read_memory, classify,       find_function,
                                                    step_cfi,    find_stack_end, find_cfi_rule,
                                                    find_segment};
    *process = (struct live_process){
        .report = report,
        /* Without /proc only the modules' mappings are known, and our own stack is in none. */
        .knows_all_mappings = report && report_find_mapping(report, (uintptr_t)&report),
        .target = {cpu, &accessors, process, {program_entry, loader_entry}},
        .cfi = {&process->target, find_module, entries, capacity},
    };
}

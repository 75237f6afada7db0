#include "analysis/walk/stored_process.h"

#include "analysis/walk/dwarf_cfi.h"
#include "analysis/walk/stored_module.h"
#include "base/text.h"

#include <fnmatch.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

enum { CFI_CACHE_SIZE = 251, SPARE_READS = 1 << 21 };

struct stored_process {
    struct walk_target target;
    const struct report *report;
    struct symbols *symbols;
    bool knows_all_mappings;
    int64_t reads_left; /* of captured memory */
    struct cached_cfi {
        uint64_t address, bias;
        Dwarf_Frame *rules;
    } cfi_cache[CFI_CACHE_SIZE];
    struct stored_module modules[]; /* as in the report */
};

static const struct stored_module *find_module(struct stored_process *process, uint64_t address)
{
    const struct report_module *module = report_find_module(process->report, address);
    if (!module)
        return NULL;
    struct stored_module *stored = &process->modules[module - process->report->modules];
    if (!stored->module)
        stored_module_open(stored, process->report, process->symbols, module);
    return stored;
}

/* Bounds the work of a crafted report in which thousands of threads share one large stack. */
static int64_t read_limit(const struct report *report)
{
    uint64_t reads = SPARE_READS;
    for (size_t i = 0; i < report->memory_count; i++)
        reads += 2 * range_size(report->memory[i].range);
    return (int64_t)reads;
}

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    struct stored_process *process = context;
    if (report_read_memory(process->report, address, buffer, size)) {
        if (--process->reads_left == 0)
            process->target.deadline = 1; /* already passed, so every walk stops */
        return true;
    }
    const struct stored_module *module = find_module(process, address);
    size_t available;
    const uint8_t *bytes = module ? stored_module_constants(module, address, &available) : NULL;
    if (!bytes || available < size)
        return false;
    memcpy(buffer, bytes, size);
    return true;
}

static enum code_kind classify(void *context, uint64_t address)
{
    struct stored_process *process = context;
    const struct stored_module *module = find_module(process, address);
    size_t available;
    if (module && module->elf)
        return stored_module_code(module, address, &available) ? CODE_PRESENT : CODE_NONE;
    const struct report_mapping *mapping = report_find_mapping(process->report, address);
    if ((mapping && mapping->permissions & MAPPING_EXECUTE) ||
        report_find_code_name(process->report, address))
        return CODE_PRESENT;
    /* A core file gives no permissions for the parts of a module that it leaves out. */
    if (mapping)
        return module && !(mapping->permissions & MAPPING_WRITE) ? CODE_MAYBE : CODE_NONE;
    return module || (!process->knows_all_mappings && address >= 4096) ? CODE_MAYBE : CODE_NONE;
}

static bool find_function(void *context, uint64_t address, struct range *function)
{
    struct stored_process *process = context;
    const struct report_code_name *named = report_find_code_name(process->report, address);
    if (named) {
        *function = named->range;
        return true;
    }
    const struct stored_module *module = find_module(process, address);
    struct symbols_function symbol;
    if (!module || !module->files)
        return false;
    uint64_t start = module->module->range.start;
    if (!symbols_find_function(module->files, address - start, &symbol))
        return false;
    *function = (struct range){start + symbol.offsets.start, start + symbol.offsets.end};
    return true;
}

static enum step_result step_cfi(void *context, uint64_t address, const struct walk_frame *callee,
                                 struct walk_frame *caller)
{
    struct stored_process *process = context;
    struct cached_cfi *cached = &process->cfi_cache[address % CFI_CACHE_SIZE];
    if (cached->address != address) {
        const struct stored_module *module = find_module(process, address);
        free(cached->rules);
        *cached = module ? (struct cached_cfi){address, module->bias,
                                               stored_module_find_cfi(module, address)}
                         : (struct cached_cfi){address};
    }
    return cached->rules
               ? dwarf_cfi_step(&process->target, cached->rules, cached->bias, callee, caller)
               : STEP_NONE;
}

static uint64_t find_stack_end(void *context, uint64_t address)
{
    const struct stored_process *process = context;
    const struct report_mapping *mapping = report_find_mapping(process->report, address);
    return mapping ? mapping->range.end : 0;
}

static bool find_segment(void *context, uint64_t address, uint32_t type, struct range *segment)
{
    const struct stored_module *module = find_module(context, address);
    return module && stored_module_find_segment(module, type, segment);
}

static uint64_t find_entry_point(struct stored_process *process, const struct report_module *module)
{
    const struct stored_module *stored = module ? find_module(process, module->range.start) : NULL;
    GElf_Ehdr header;
    return stored && stored->elf && gelf_getehdr(stored->elf, &header)
               ? stored->bias + header.e_entry
               : 0;
}

static const struct report_module *find_loader(const struct report *report)
{
    for (size_t i = 0; i < report->module_count; i++)
        if (fnmatch("ld[-.6]*so*", text_base_name(report->modules[i].path), 0) == 0)
            return &report->modules[i];
    return NULL;
}

/* A list that was made without /proc holds the modules alone. */
static bool lists_a_stack(const struct report *report)
{
    for (size_t i = 0; i < report->thread_count; i++)
        if (report_find_mapping(report, report->threads[i].stack_memory.start))
            return true;
    return false;
}

struct walk_target *stored_process_open(const struct report *report, struct symbols *symbols)
{
    static const struct walk_accessors accessors = {read_memory,    classify,
                                                    find_function,  step_cfi,
                                                    find_stack_end, .find_segment = find_segment};
    struct stored_process *process =
        calloc(1, sizeof *process + report->module_count * sizeof process->modules[0]);
    if (!process)
        return NULL;
    process->report = report;
    process->symbols = symbols;
    process->reads_left = read_limit(report);
    process->knows_all_mappings = lists_a_stack(report);
    process->target = (struct walk_target){report->cpu,
                                           &accessors,
                                           process,
                                           {find_entry_point(process, report_executable(report)),
                                            find_entry_point(process, find_loader(report))}};
    return &process->target;
}

void stored_process_close(struct walk_target *target)
{
    if (!target)
        return;
    struct stored_process *process = target->context;
    for (size_t i = 0; i < CFI_CACHE_SIZE; i++)
        free(process->cfi_cache[i].rules);
    for (size_t i = 0; i < process->report->module_count; i++)
        stored_module_close(&process->modules[i]);
    free(process);
}

#include "analysis/variables/process.h"

#include "analysis/walk/stored_module.h"
#include "base/macros.h"
#include "symbolizer/demangle.h"

#include <gelf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct symbols_module *process_files(const struct process *process,
                                     const struct report_module *module)
{
    return module ? stored_module_files(process->symbols, module) : NULL;
}

/* How many bytes from an offset on lie in a segment that the process could not write. */
static uint64_t constant_size(struct symbols_module *files, uint64_t offset)
{
    Elf *elf = symbols_binary(files);
    uint64_t address = symbols_link_base(files) + offset;
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return segment.p_flags & PF_W ? 0 : segment.p_filesz - (address - segment.p_vaddr);
    }
    return 0;
}

size_t process_read_some(const struct process *process, uint64_t address, void *buffer, size_t size)
{
    size_t captured = report_read_some(process->report, address, buffer, size);
    if (captured == size)
        return size;
    const struct report_module *module = report_find_module(process->report, address);
    const struct report_mapping *mapping = report_find_mapping(process->report, address);
    struct symbols_module *files = process_files(process, module);
    if (!files || (mapping && mapping->permissions & MAPPING_WRITE))
        return captured;
    uint64_t offset = address - module->range.start, constant = constant_size(files, offset);
    size_t available;
    const uint8_t *bytes = symbols_bytes(files, offset, &available, NULL);
    available = (size_t)MIN(MIN(available, size), constant);
    if (!bytes || available <= captured)
        return captured;
    memcpy(buffer, bytes, available);
    return available;
}

bool process_read(const struct process *process, uint64_t address, void *buffer, size_t size)
{
    return process_read_some(process, address, buffer, size) == size;
}

static bool find_symbol(const struct process *process, uint64_t address,
                        __typeof__(symbols_find_function) *find, struct symbols_function *symbol)
{
    const struct report_module *module = report_find_module(process->report, address);
    struct symbols_module *files = process_files(process, module);
    if (!files || !find(files, address - module->range.start, symbol))
        return false;
    symbol->offsets.start += module->range.start;
    symbol->offsets.end += module->range.start;
    return true;
}

bool process_find_function(const struct process *process, uint64_t address,
                           struct symbols_function *function)
{
    const struct report_code_name *named = report_find_code_name(process->report, address);
    if (named)
        *function = (struct symbols_function){named->range, named->name};
    return named || find_symbol(process, address, symbols_find_function, function);
}

void process_append_symbol(const struct process *process, uint64_t address, struct text *text)
{
    enum { NAME_LIMIT = 200 };
    struct symbols_function symbol;
    if (!process_find_function(process, address, &symbol) &&
        !find_symbol(process, address, symbols_find_object, &symbol))
        return;
    text_format(text, " <%.*s", NAME_LIMIT, demangle_symbol(process->arena, symbol.name));
    if (address != symbol.offsets.start)
        text_format(text, "+%" PRIu64, address - symbol.offsets.start);
    text_append_string(text, ">");
}

struct owned_stack {
    struct range range;
    const struct report_thread *owner;
};

static bool is_main_stack(const struct report_mapping *mapping)
{
    return mapping && strcmp(mapping->path, "[stack]") == 0;
}

bool process_index_stacks(struct process *process)
{
    const struct report *report = process->report;
    process->stacks = ARENA_ARRAY(process->arena, struct owned_stack, report->thread_count + 1);
    if (!process->stacks)
        return false;
    for (size_t i = 0; i < report->thread_count; i++) {
        const struct report_thread *thread = &report->threads[i];
        process->stacks[i] = (struct owned_stack){thread->stack_memory, thread};
        if (!process->main_thread &&
            is_main_stack(report_find_mapping(report, report_thread_sp(report, thread))))
            process->main_thread = thread;
    }
    qsort(process->stacks, report->thread_count, sizeof *process->stacks, range_compare);
    return true;
}

/* A stack may be one part of a mapping, as when it came from malloc(), so the rest of a mapping
 * counts only if the kernel calls it a stack. */
static const struct report_thread *find_stack_owner(const struct process *process,
                                                    const struct report_mapping *mapping,
                                                    uint64_t address)
{
    const struct owned_stack *stack =
        range_find(process->stacks, process->report->thread_count, sizeof *stack, address);
    if (stack)
        return stack->owner;
    return is_main_stack(mapping) ? process->main_thread : NULL;
}

static void append_mapping(const struct report_mapping *mapping, uint64_t address,
                           struct text *text)
{
    size_t length = strlen(mapping->path);
    if (mapping->path[0] == '[' && mapping->path[length - 1] == ']')
        text_append(text, mapping->path + 1, length - 2);
    else if (length)
        text_format(text, "%s+0x%" PRIx64, mapping->path,
                    mapping->offset + address - mapping->range.start);
    else if (mapping->permissions & MAPPING_EXECUTE)
        text_append_string(text, "generated code");
    else if (mapping->permissions & (MAPPING_READ | MAPPING_WRITE))
        text_append_string(text, "anonymous memory");
    else
        text_append_string(text, "inaccessible memory");
}

void process_describe_address(const struct process *process, const struct report_thread *thread,
                              uint64_t address, struct text *text)
{
    const struct report_module *module = report_find_module(process->report, address);
    const struct report_mapping *mapping = report_find_mapping(process->report, address);
    /* Captured stacks can overlap, and then the thread's own is the likely one. */
    const struct report_thread *owner = range_contains(thread->stack_memory, address)
                                            ? thread
                                            : find_stack_owner(process, mapping, address);
    if (owner)
        text_format(text, "stack of thread %" PRIu32, owner->tid);
    else if (module)
        text_format(text, "%s+0x%" PRIx64, text_base_name(module->path),
                    address - module->range.start);
    else if (mapping)
        append_mapping(mapping, address, text);
    if (text->length)
        process_append_symbol(process, address, text);
}

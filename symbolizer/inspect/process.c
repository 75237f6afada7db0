#include "symbolizer/inspect/process.h"

#include "base/bytes.h"
#include "symbolizer/symbols/demangle.h"

#include <gelf.h>
#include <inttypes.h>

struct symbols_module *process_files(const struct process *process,
                                     const struct report_module *module)
{
    if (!module)
        return NULL;
    bool replaced = module->deleted && !module->build_id_size;
    return symbols_module(process->symbols, replaced ? "" : module->path, module->build_id,
                          module->build_id_size);
}

static bool is_constant(struct symbols_module *files, uint64_t offset, size_t size)
{
    Elf *elf = symbols_binary(files);
    uint64_t address = symbols_link_base(files) + offset;
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD &&
            bytes_within(address - segment.p_vaddr, size, segment.p_filesz))
            return !(segment.p_flags & PF_W);
    }
    return false;
}

bool process_read(const struct process *process, uint64_t address, void *buffer, size_t size)
{
    if (report_read_memory(process->report, address, buffer, size))
        return true;
    const struct report_module *module = report_find_module(process->report, address);
    const struct report_mapping *mapping = report_find_mapping(process->report, address);
    struct symbols_module *files = process_files(process, module);
    if (!files || (mapping && mapping->permissions & MAPPING_WRITE))
        return false;
    uint64_t offset = address - module->range.start;
    size_t available;
    const uint8_t *bytes = symbols_bytes(files, offset, &available, NULL);
    if (!bytes || available < size || !is_constant(files, offset, size))
        return false;
    memcpy(buffer, bytes, size);
    return true;
}

bool process_find_function(const struct process *process, uint64_t address,
                           struct symbols_function *function)
{
    const struct report_code_name *named = report_find_code_name(process->report, address);
    if (named) {
        *function = (struct symbols_function){named->range, named->name};
        return true;
    }
    const struct report_module *module = report_find_module(process->report, address);
    struct symbols_module *files = process_files(process, module);
    if (!files || !symbols_find_function(files, address - module->range.start, function))
        return false;
    function->offsets.start += module->range.start;
    function->offsets.end += module->range.start;
    return true;
}

bool process_append_function(const struct process *process, uint64_t address, struct text *text)
{
    struct symbols_function function;
    if (!process_find_function(process, address, &function))
        return false;
    text_append_string(text, demangle_symbol(process->arena, function.name));
    if (address != function.offsets.start)
        text_format(text, "+%" PRIu64, address - function.offsets.start);
    return true;
}

static void append_module(const struct process *process, const struct report_module *module,
                          uint64_t address, struct text *text)
{
    text_format(text, "%s+0x%" PRIx64, text_base_name(module->path), address - module->range.start);
    char buffer[256];
    struct text function = TEXT_IN(buffer);
    if (process_append_function(process, address, &function))
        text_format(text, " (%s)", buffer);
}

static uint64_t stack_pointer(const struct report *report, const struct report_thread *thread)
{
    const struct registers *registers = &thread->registers;
    return registers_has(registers, report->cpu->sp) ? registers->value[report->cpu->sp] : 0;
}

/* A stack may be one part of a mapping, as when it came from malloc(), so the rest of a mapping
 * counts only if the kernel calls it a stack. */
static const struct report_thread *find_stack_owner(const struct report *report,
                                                    const struct report_mapping *mapping,
                                                    uint64_t address)
{
    bool is_main_stack = mapping && strcmp(mapping->path, "[stack]") == 0;
    for (size_t i = 0; i < report->thread_count; i++) {
        const struct report_thread *thread = &report->threads[i];
        if (range_contains(thread->stack_memory, address) ||
            (is_main_stack && range_contains(mapping->range, stack_pointer(report, thread))))
            return thread;
    }
    return NULL;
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

void process_append_place(const struct process *process, uint64_t address, struct text *text)
{
    const struct report_module *module = report_find_module(process->report, address);
    const struct report_mapping *mapping = report_find_mapping(process->report, address);
    const struct report_thread *owner = find_stack_owner(process->report, mapping, address);
    if (owner)
        text_format(text, "stack of thread %" PRIu32, owner->tid);
    else if (module)
        append_module(process, module, address, text);
    else if (!process_append_function(process, address, text) && mapping)
        append_mapping(mapping, address, text);
}

#include "analysis/foreign.h"

#include "analysis/walk/stored_module.h"
#include "base/bytes.h"
#include "base/macros.h"
#include "base/text.h"

#include <signal.h>
#include <string.h>

enum { LONGEST_INSTRUCTION = 16, MESSAGE_LIMIT = 2048 };

static void add_memory(struct report *report, uint64_t address, const uint8_t *bytes, size_t size)
{
    size_t count = report->memory_count;
    struct report_memory *memory = ARENA_ARRAY(report->arena, struct report_memory, count + 1);
    const void *copy = arena_copy(report->arena, bytes, size);
    if (!memory || !copy)
        return;
    for (size_t i = 0; i < count; i++)
        memory[i] = report->memory[i];
    memory[count] = (struct report_memory){{address, address + size}, copy};
    report->memory = memory;
    report->memory_count++;
    report_sort(report);
}

static void add_instruction(struct report *report, struct symbols_module *files, uint64_t base,
                            uint64_t pc)
{
    uint8_t first;
    if (report_read_memory(report, pc, &first, sizeof first))
        return;
    size_t size;
    bool is_code = false;
    const uint8_t *code = symbols_bytes(files, pc - base, &size, &is_code);
    if (code && is_code)
        add_memory(report, pc, code, MIN(size, LONGEST_INSTRUCTION));
}

/* glibc's variable points to a 32-bit size, which the text follows. */
static void add_abort_message(struct report *report, struct symbols_module *files, uint64_t base)
{
    const struct cpu *cpu = report->cpu;
    uint64_t offset;
    uint8_t word[sizeof(uint64_t)];
    if (!symbols_find_object_named(files, "__abort_msg", &offset) ||
        !report_read_memory(report, base + offset, word, cpu->word_size))
        return;
    uint64_t text = bytes_load(word, cpu->word_size, cpu->big_endian) + sizeof(uint32_t);
    char *message = report_read_string(report, text, MESSAGE_LIMIT);
    if (!message)
        return;
    if (text_ends_with(message, "\n"))
        message[strlen(message) - 1] = '\0';
    report->abort_message = message;
}

void foreign_report_complete(struct report *report, struct symbols *symbols)
{
    const struct report_thread *thread = report->crashed_thread;
    if (!report->is_foreign || !report->cpu || !thread ||
        !registers_has(&thread->registers, report->cpu->pc))
        return;
    uint64_t pc = thread->registers.value[report->cpu->pc];
    const struct report_module *module = report_find_module(report, pc);
    struct symbols_module *files = module ? stored_module_files(symbols, module) : NULL;
    if (!files)
        return;
    if (report->signal.number != SIGABRT)
        add_instruction(report, files, module->range.start, pc);
    else if (!report->abort_message[0])
        add_abort_message(report, files, module->range.start);
}

#include "report/startup_block.h"

#include "base/bytes.h"
#include "base/macros.h"

#include <elf.h>

enum { AUXILIARY_TYPE_LIMIT = 64, ARGUMENT_LIMIT = 1 << 18 };
#define TEXT_LIMIT (8 * MIB) /* more than the kernel allows all of the strings together */

/* What was not captured reads as 0. */
static uint64_t word_at(const struct report *report, uint64_t address)
{
    uint8_t bytes[8];
    if (!report_read_memory(report, address, bytes, report->cpu->word_size))
        return 0;
    return bytes_load(bytes, report->cpu->word_size, report->cpu->big_endian);
}

static bool follows_auxiliary_entry(const struct report *report, uint64_t address)
{
    uint64_t type = word_at(report, address - 2 * (uint64_t)report->cpu->word_size);
    return type != AT_NULL && type < AUXILIARY_TYPE_LIMIT;
}

/* AT_RANDOM gives itself away: it points to the bytes that follow the vector. */
uint64_t startup_block_find(const struct report *report, struct range stack)
{
    enum { VECTOR_SIZE_LIMIT = 1024 };
    if (!report->cpu)
        return 0;
    uint64_t word = report->cpu->word_size;
    for (uint64_t at = ALIGN_DOWN(stack.end, word); at > stack.start;) {
        at -= word;
        if (word_at(report, at) == AT_RANDOM &&
            word_at(report, at + word) - at < VECTOR_SIZE_LIMIT &&
            follows_auxiliary_entry(report, at) && follows_auxiliary_entry(report, at - 2 * word))
            return at;
    }
    return 0;
}

/* Copies the string to which the word at `pointer` points, while the budget lasts. */
static char *copy_string(struct report *report, uint64_t pointer, size_t *budget)
{
    uint64_t address = word_at(report, pointer);
    const struct report_memory *memory =
        range_find(report->memory, report->memory_count, sizeof *memory, address);
    if (!memory || *budget == 0)
        return NULL;
    const char *start = (const char *)memory->bytes + (address - memory->range.start);
    size_t length = strnlen(start, MIN(memory->range.end - address, *budget - 1));
    *budget -= length + 1;
    return arena_copy(report->arena, start, length);
}

static void read_lists(struct report *report, uint64_t argv, uint64_t envp, uint64_t end)
{
    struct report_strings *arguments = &report->command_line;
    size_t budget = TEXT_LIMIT;
    for (uint64_t at = argv; at < end; at += report->cpu->word_size) {
        char *string = copy_string(report, at, &budget);
        if (!string)
            continue;
        char *equals = strchr(string, '=');
        if (at < envp && ARENA_APPEND(report->arena, arguments->items, arguments->count)) {
            arguments->items[arguments->count - 1] = string;
        } else if (at >= envp && equals) {
            *equals = '\0';
            report_add_pair(report, &report->environment, string, equals + 1);
        }
    }
}

static void read_from_stack(struct report *report, struct range stack)
{
    uint64_t vector = startup_block_find(report, stack);
    if (!vector)
        return;
    uint64_t word = report->cpu->word_size;
    while (follows_auxiliary_entry(report, vector))
        vector -= 2 * word;
    /* Below the vector lie only pointers and zeros, down to argc. */
    for (uint64_t at = vector; at > stack.start + word;) {
        at -= word;
        uint64_t count = word_at(report, at);
        if (count > 0 && count < ARGUMENT_LIMIT) {
            read_lists(report, at + word, at + (count + 1) * word, vector);
            return;
        }
    }
}

void startup_block_read(struct report *report)
{
    if (report->command_line.count > 0 || report->environment.count > 0)
        return;
    for (size_t i = 0; i < report->thread_count; i++) {
        if (report->threads[i].tid == report->pid) {
            read_from_stack(report, report->threads[i].stack_memory);
            return;
        }
    }
}

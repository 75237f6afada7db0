/* No types are known at a crash, so every word that is the address of data counts as a pointer. */
#include "report/process/referenced_memory.h"

#include "base/bytes.h"
#include "base/macros.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Memory is kept in aligned blocks. Half of them are saved for the second level of pointers, or a
 * deep stack would leave no room for the strings of the innermost objects. */
enum { BLOCK_SIZE = 256, BLOCK_LIMIT = 2048, DIRECT_BLOCK_LIMIT = BLOCK_LIMIT / 2 };
enum { DIRECT_REACH = 1024, INDIRECT_REACH = 256 }; /* the bytes kept from a pointer onwards */
enum { SLOT_BITS = 12 };

struct selection {
    struct report *report;
    struct memory_probe *probe;
    struct range *forbidden; /* sorted */
    size_t forbidden_count;

    size_t reach, limit; /* of the current level */
    bool has_met_limit;
    size_t count;
    uint64_t blocks[BLOCK_LIMIT];   /* the innermost frames' come first */
    uint16_t slots[1 << SLOT_BITS]; /* a hash set of them: an index plus one, or 0 */
};

/* ---- What must not be read ---- */

/* Programs mark their secrets with MADV_DONTDUMP. Reading a device's memory has effects, and
 * userfaultfd would wait for a thread that is stopped. */
static bool has_forbidding_flag(const char *line)
{
    static const char flags[][4] = {" dd", " io", " pf", " um", " ui"};
    for (size_t i = 0; i < COUNT(flags); i++)
        if (strstr(line, flags[i]))
            return true;
    return false;
}

/* Each mapping has a line that starts with its range, and then lines that start with a name. */
static bool parse_line(struct selection *selection, const char *line, struct range *mapping)
{
    const char *at = line, *end = line + strlen(line);
    struct range range;
    if (text_parse_number(&at, end, 16, &range.start) && *at++ == '-' &&
        text_parse_number(&at, end, 16, &range.end))
        *mapping = range;
    if (strncmp(line, "VmFlags:", 8) != 0 || !has_forbidding_flag(line))
        return true;
    struct range *added =
        ARENA_APPEND(selection->report->arena, selection->forbidden, selection->forbidden_count);
    if (added)
        *added = *mapping;
    return added != NULL;
}

/* The file has a kilobyte for each mapping, and so is never in memory whole. */
static bool parse_smaps(struct selection *selection, int fd)
{
    char buffer[2048], line[256];
    size_t length = 0;
    struct range mapping = {0};
    ssize_t size;
    while ((size = read(fd, buffer, sizeof buffer)) > 0 || (size < 0 && errno == EINTR)) {
        for (ssize_t i = 0; i < size; i++) {
            if (buffer[i] != '\n') {
                line[length] = buffer[i];
                length = MIN(length + 1, sizeof line - 1);
                continue;
            }
            line[length] = '\0';
            length = 0;
            if (!parse_line(selection, line, &mapping))
                return false;
        }
    }
    return size == 0 && mapping.end != 0;
}

static bool find_forbidden_mappings(struct selection *selection, const char *proc)
{
    char path[64];
    text_print(path, sizeof path, "%s/smaps", proc);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_whole = parse_smaps(selection, fd);
    close(fd);
    return is_whole;
}

/* A module's constants can be read from its file. The main stack ends in the environment. */
static bool may_keep(const struct selection *selection, uint64_t address)
{
    const struct report *report = selection->report;
    const struct report_mapping *mapping = report_find_mapping(report, address);
    if (!mapping || !(mapping->permissions & MAPPING_READ) ||
        mapping->permissions & MAPPING_SHARED || strcmp(mapping->path, "[stack]") == 0)
        return false;
    return (mapping->permissions & MAPPING_WRITE || !report_find_module(report, address)) &&
           !range_find(selection->forbidden, selection->forbidden_count, sizeof(struct range),
                       address);
}

/* ---- Following pointers ---- */

static uint16_t *find_slot(struct selection *selection, uint64_t block)
{
    size_t index = (size_t)(block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS));
    while (selection->slots[index] && selection->blocks[selection->slots[index] - 1] != block)
        index = (index + 1) % COUNT(selection->slots);
    return &selection->slots[index];
}

static bool keep_block(struct selection *selection, uint64_t block)
{
    uint16_t *slot = find_slot(selection, block);
    if (*slot)
        return true;
    if (!may_keep(selection, block))
        return false;
    selection->has_met_limit |= selection->count == selection->limit;
    if (selection->count == selection->limit ||
        memory_readable_size(selection->probe, block, BLOCK_SIZE) < BLOCK_SIZE)
        return false;
    selection->blocks[selection->count++] = block;
    *slot = (uint16_t)selection->count;
    return true;
}

static void follow(struct selection *selection, uint64_t pointer)
{
    const struct report *report = selection->report;
    if (pointer < MEMORY_PAGE ||
        range_find(report->memory, report->memory_count, sizeof *report->memory, pointer))
        return;
    uint64_t block = ALIGN_DOWN(pointer, (uint64_t)BLOCK_SIZE);
    while (keep_block(selection, block) && block + BLOCK_SIZE < pointer + selection->reach)
        block += BLOCK_SIZE;
}

static void follow_all_in(struct selection *selection, struct range range)
{
    const struct cpu *cpu = selection->report->cpu;
    uint8_t bytes[BLOCK_SIZE];
    for (uint64_t at = ALIGN_UP(range.start, (uint64_t)cpu->word_size); at < range.end;
         at += sizeof bytes) {
        size_t size = (size_t)MIN(sizeof bytes, range.end - at);
        if (!memory_read(selection->probe, at, bytes, size))
            return;
        for (size_t i = 0; i + cpu->word_size <= size; i += cpu->word_size)
            follow(selection, bytes_load(bytes + i, cpu->word_size, cpu->big_endian));
    }
}

static void follow_thread(struct selection *selection, const struct report_thread *thread)
{
    selection->reach = DIRECT_REACH;
    selection->limit = DIRECT_BLOCK_LIMIT;
    for (unsigned i = 0; i < selection->report->cpu->register_count; i++)
        if (registers_has(&thread->registers, i))
            follow(selection, thread->registers.value[i]);
    follow_all_in(selection, thread->stack_memory);

    selection->reach = INDIRECT_REACH;
    selection->limit = BLOCK_LIMIT;
    for (size_t i = 0, count = selection->count; i < count; i++)
        follow_all_in(selection,
                      (struct range){selection->blocks[i], selection->blocks[i] + BLOCK_SIZE});
}

static void add_to_report(const struct selection *selection)
{
    struct report *report = selection->report;
    for (size_t i = 0; i < selection->count; i++) {
        uint64_t block = selection->blocks[i];
        bool continues = i > 0 && selection->blocks[i - 1] + BLOCK_SIZE == block;
        if (!continues && !ARENA_APPEND(report->arena, report->memory, report->memory_count))
            break;
        struct range *last = &report->memory[report->memory_count - 1].range;
        *last = (struct range){continues ? last->start : block, block + BLOCK_SIZE};
    }
    report_sort(report);
}

void referenced_memory_select(struct report *report, struct memory_probe *probe, const char *proc)
{
    if (!report->crashed_thread || !report->cpu)
        return;
    struct selection *selection = ARENA_ARRAY(report->arena, struct selection, 1);
    if (selection) {
        selection->report = report;
        selection->probe = probe;
    }
    if (!selection || report->mapping_count == 0 || !find_forbidden_mappings(selection, proc)) {
        REPORT_OMIT(report, "Referenced memory was left out: the memory map could not be read.");
        return;
    }
    follow_thread(selection, report->crashed_thread);
    add_to_report(selection);
    if (selection->has_met_limit)
        REPORT_OMIT(report, "Referenced memory reached its limit, so outer frames lack theirs.");
}

#include "report/report.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/sort.h"
#include "base/text.h"

#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NOTE_LIMIT = 64, ARGUMENT_LIMIT = 65536 };

void report_init(struct report *report, struct arena *arena)
{
    *report = (struct report){.arena = arena};
    report->product = report->version = report->destination = "";
    report->cpu_name = report->cpu_model = report->kernel = report->distribution = "";
    report->reason = report->abort_message = report->exception_type = report->exception_what = "";
}

void report_generate_id(struct report *report)
{
    uint64_t bits[2] = {0};
    /* The C library's getrandom() takes a lock since glibc 2.41. A sandbox may deny the call, and
     * early in boot it has nothing to give. */
    if (syscall(SYS_getrandom, bits, sizeof bits, GRND_NONBLOCK) != sizeof bits) {
        uint64_t unique[] = {clock_read(CLOCK_REALTIME), (uint64_t)getpid(), (uintptr_t)bits};
        bits[0] = text_hash(TEXT_HASH_START, unique, sizeof unique);
        bits[1] = text_hash(bits[0], unique, sizeof unique);
    }
    struct text id = TEXT_IN(report->id);
    text_append_hex(&id, bits, sizeof bits);
}

void report_note(struct report *report, struct report_strings *list, const char *format, ...)
{
    char bytes[512];
    struct text sentence = TEXT_IN(bytes);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&sentence, format, arguments);
    va_end(arguments);

    if (list->count >= NOTE_LIMIT ||
        (list->count > 0 && strcmp(list->items[list->count - 1], bytes) == 0))
        return;
    const char *copy = arena_copy(report->arena, sentence.bytes, sentence.length);
    const char **slot = copy ? ARENA_APPEND(report->arena, list->items, list->count) : NULL;
    if (slot)
        *slot = copy;
}

bool report_add_pair(struct report *report, struct report_pairs *list, const char *key,
                     const char *value)
{
    struct report_pair *pair =
        key && value ? ARENA_APPEND(report->arena, list->items, list->count) : NULL;
    if (pair)
        *pair = (struct report_pair){key, value};
    return pair != NULL;
}

struct stack *report_add_related(struct report *report, enum related_role role, uint32_t tid,
                                 size_t count)
{
    if (count == 0)
        return NULL;
    count = MIN(count, (size_t)RELATED_FRAME_LIMIT);
    struct report_thread *thread = ARENA_ARRAY(report->arena, struct report_thread, 1);
    struct frame *frames = ARENA_ARRAY(report->arena, struct frame, count);
    if (!thread || !frames)
        return NULL;
    *thread = (struct report_thread){tid, "", .stack = {frames, (uint32_t)count}};
    report->related[role] = thread;
    return &thread->stack;
}

bool report_has_related(const struct report *report)
{
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++)
        if (report->related[role])
            return true;
    return false;
}

/* Whoever frees a block that has overflowed is innocent, and the writer is unknown. */
enum related_role report_blamed_role(const struct report *report)
{
    enum related_role role =
        report->heap_error.kind == HEAP_DAMAGED_PADDING ? RELATED_ALLOCATED : RELATED_THROWN;
    return report->related[role] ? role : RELATED_ROLE_COUNT;
}

void report_set_command_line(struct report *report, const char *text, size_t size)
{
    struct report_strings *list = &report->command_line;
    for (size_t at = 0; text && at < size; at += strlen(text + at) + 1) {
        if (list->count == ARGUMENT_LIMIT) {
            report_note(report, &report->omissions, "Only the first %d arguments are kept.",
                        ARGUMENT_LIMIT);
            return;
        }
        if (ARENA_APPEND(report->arena, list->items, list->count))
            list->items[list->count - 1] = text + at;
    }
}

const struct report_module *report_find_module(const struct report *report, uint64_t address)
{
    return range_find(report->modules, report->module_count, sizeof *report->modules, address);
}

const struct report_mapping *report_find_mapping(const struct report *report, uint64_t address)
{
    return range_find(report->mappings, report->mapping_count, sizeof *report->mappings, address);
}

const struct report_code_name *report_find_code_name(const struct report *report, uint64_t address)
{
    return range_find(report->code_names, report->code_name_count, sizeof *report->code_names,
                      address);
}

const struct report_module *report_executable(const struct report *report)
{
    for (size_t i = 0; i < report->module_count; i++)
        if (report->modules[i].is_executable)
            return &report->modules[i];
    return NULL;
}

const char *report_fingerprint(const struct report *report)
{
    for (size_t i = 0; i < report->annotations.count; i++) {
        const struct report_pair *annotation = &report->annotations.items[i];
        if (strcmp(annotation->key, REPORT_FINGERPRINT_KEY) == 0 && annotation->value[0])
            return annotation->value;
    }
    return NULL;
}

uint64_t report_thread_sp(const struct report *report, const struct report_thread *thread)
{
    bool known = report->cpu && registers_has(&thread->registers, report->cpu->sp);
    return known ? thread->registers.value[report->cpu->sp] : 0;
}

size_t report_read_some(const struct report *report, uint64_t address, void *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        const struct report_memory *memory =
            range_find(report->memory, report->memory_count, sizeof *memory, address);
        if (!memory || !memory->bytes)
            break;
        size_t part = (size_t)MIN(size - done, memory->range.end - address);
        memcpy((char *)buffer + done, memory->bytes + (address - memory->range.start), part);
        address += part;
        done += part;
    }
    return done;
}

bool report_read_memory(const struct report *report, uint64_t address, void *buffer, size_t size)
{
    return report_read_some(report, address, buffer, size) == size;
}

char *report_read_string(const struct report *report, uint64_t address, size_t limit)
{
    char *string = arena_allocate(report->arena, limit + 1, 1);
    if (string)
        report_read_some(report, address, string, limit);
    return string;
}

static struct range *range_at(void *array, size_t index, size_t size)
{
    return (struct range *)((char *)array + index * size);
}

static void sort_ranges(void *array, size_t count, size_t size,
                        int (*compare)(const void *, const void *))
{
    for (size_t i = 1; i < count; i++) {
        if (compare(range_at(array, i, size), range_at(array, i - 1, size)) < 0) {
            sort_in_place(array, count, size, compare);
            return;
        }
    }
}

/* Of two that overlap, the first is cut short: a module's start is what offsets count from. */
static size_t separate_ranges(void *array, size_t count, size_t size)
{
    sort_ranges(array, count, size, range_compare);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct range *range = range_at(array, i, size);
        if (i + 1 < count)
            range->end = MIN(range->end, range_at(array, i + 1, size)->start);
        if (range->start < range->end)
            memmove(range_at(array, kept++, size), range, size);
    }
    return kept;
}

static int by_start_then_longest(const void *a, const void *b)
{
    const struct range *first = a, *second = b;
    return first->start != second->start ? range_compare(a, b)
                                         : SORT_ORDER(second->end, first->end);
}

/* Of two that overlap, the second loses its start, so that no byte is lost. */
static void separate_memory(struct report *report)
{
    sort_ranges(report->memory, report->memory_count, sizeof *report->memory,
                by_start_then_longest);
    size_t kept = 0;
    for (size_t i = 0; i < report->memory_count; i++) {
        struct report_memory memory = report->memory[i];
        struct report_memory *last = kept > 0 ? &report->memory[kept - 1] : NULL;
        uint64_t start = MAX(memory.range.start, last ? last->range.end : 0);
        if (start >= memory.range.end)
            continue;
        if (last && !last->bytes && !memory.bytes && start == last->range.end) {
            last->range.end = memory.range.end;
            continue;
        }
        if (memory.bytes)
            memory.bytes += start - memory.range.start;
        memory.range.start = start;
        report->memory[kept++] = memory;
    }
    report->memory_count = kept;
}

void report_sort(struct report *report)
{
    report->module_count =
        separate_ranges(report->modules, report->module_count, sizeof *report->modules);
    report->mapping_count =
        separate_ranges(report->mappings, report->mapping_count, sizeof *report->mappings);
    report->code_name_count =
        separate_ranges(report->code_names, report->code_name_count, sizeof *report->code_names);
    separate_memory(report);
}

void report_bound_memory(struct report *report, uint64_t file_size)
{
    size_t count = 0;
    for (uint64_t left = file_size;
         count < report->memory_count && range_size(report->memory[count].range) <= left; count++)
        left -= range_size(report->memory[count].range);
    if (count < report->memory_count)
        report_note(report, &report->damage, "It lists more memory than the file can hold.");
    report->memory_count = count;
}

const char *report_kind_name(enum report_kind kind)
{
    static const char *const names[REPORT_KIND_COUNT] = {"crash", "requested", "hang",
                                                         "no-shutdown", "killed"};
    return names[kind];
}

/* Every CPU that we read numbers its signals in this way. */
const char *report_role_name(enum related_role role)
{
    static const char names[RELATED_ROLE_COUNT][12] = {"allocated", "freed", "thrown"};
    return names[role];
}

const char *report_signal_name(int number)
{
    static const char names[][10] = {
        "SIGHUP",  "SIGINT",    "SIGQUIT", "SIGILL",   "SIGTRAP", "SIGABRT", "SIGBUS",  "SIGFPE",
        "SIGKILL", "SIGUSR1",   "SIGSEGV", "SIGUSR2",  "SIGPIPE", "SIGALRM", "SIGTERM", "SIGSTKFLT",
        "SIGCHLD", "SIGCONT",   "SIGSTOP", "SIGTSTP",  "SIGTTIN", "SIGTTOU", "SIGURG",  "SIGXCPU",
        "SIGXFSZ", "SIGVTALRM", "SIGPROF", "SIGWINCH", "SIGIO",   "SIGPWR",  "SIGSYS"};
    return number >= 1 && number <= (int)COUNT(names) ? names[number - 1] : NULL;
}

/* The standard streams: system, memory, threads, modules and the exception. */
#include "base/macros.h"
#include "base/sort.h"
#include "base/text.h"
#include "report/maps.h"
#include "report/minidump/input.h"

#include <signal.h>
#include <stdlib.h>

enum { MEMORY_RANGE_LIMIT = 1 << 20 };

static const char *name_unsupported_cpu(struct report *report, unsigned architecture)
{
    static const struct {
        unsigned architecture;
        const char *name;
    } names[] = {{0, "x86"},        {1, "mips"},        {5, "arm"},
                 {0x8001, "sparc"}, {0x8004, "mips64"}, {0x8005, "riscv32"}};
    for (size_t i = 0; i < COUNT(names); i++)
        if (names[i].architecture == architecture)
            return names[i].name;
    char name[32];
    text_print(name, sizeof name, "unknown-0x%x", architecture);
    const char *copy = arena_copy(report->arena, name, strlen(name));
    return copy ? copy : "";
}

/* Crashpad moves the release's numbers out of the description. */
static const char *read_kernel(struct minidump_input *input, const struct md_system_info *system)
{
    const char *description = input_utf16(input, MD_GET(input, system->description_offset));
    char whole[512];
    if (MD_GET(input, system->major_version) == 0)
        return description;
    text_print(whole, sizeof whole, "Linux %u.%u.%u%s%s", MD_GET32(input, system->major_version),
               MD_GET32(input, system->minor_version), MD_GET32(input, system->build_number),
               description[0] == '-' ? "" : " ", description);
    const char *copy = arena_copy(input->report->arena, whole, strlen(whole));
    return copy ? copy : "";
}

static void read_system(struct minidump_input *input)
{
    struct report *report = input->report;
    struct span stream = input_stream(input, MD_SYSTEM_INFO);
    const struct md_system_info *system = SPAN_TAKE(&stream, struct md_system_info);
    if (!system) {
        report->cpu_name = "unknown";
        report_note(report, &report->damage, "The stream that names the CPU is missing.");
        return;
    }
    unsigned architecture = MD_GET32(input, system->architecture);
    for (const struct cpu *const *cpu = cpu_list; *cpu && !report->cpu; cpu++)
        if ((*cpu)->minidump.architecture == architecture &&
            (*cpu)->big_endian == input->big_endian)
            report->cpu = *cpu;
    report->cpu_name = report->cpu ? report->cpu->name : name_unsupported_cpu(report, architecture);
    report->cpu_count = system->cpu_count[0];
    report->kernel = read_kernel(input, system);
}

static void read_pid(struct minidump_input *input)
{
    struct span stream = input_stream(input, MD_MISC_INFO);
    const struct md_misc_info *misc = SPAN_TAKE(&stream, struct md_misc_info);
    if (misc && MD_GET(input, misc->flags) & MD_MISC_HAS_PID) {
        input->report->pid = MD_GET32(input, misc->pid);
        return;
    }
    static const char label[] = "\nPid:\t";
    stream = input_stream(input, MD_LINUX_STATUS);
    const char *digits = stream.size ? memmem(stream.bytes, stream.size, label, strlen(label)) : 0;
    uint64_t pid = 0;
    if (digits) {
        digits += strlen(label);
        text_parse_number(&digits, (const char *)stream.bytes + stream.size, 10, &pid);
    }
    input->report->pid = (uint32_t)pid;
}

static struct range add_memory(struct minidump_input *input, uint64_t address, struct span bytes)
{
    struct report *report = input->report;
    struct report_memory *memory =
        bytes.size > 0 && address + bytes.size > address
            ? ARENA_APPEND(report->arena, report->memory, report->memory_count)
            : NULL;
    if (!memory)
        return (struct range){0};
    *memory = (struct report_memory){{address, address + bytes.size}, bytes.bytes};
    return memory->range;
}

static void note_missing_memory(struct report *report)
{
    report_note(report, &report->damage, "Some captured memory is missing.");
}

static struct range read_memory_entry(struct minidump_input *input, const struct md_memory *entry)
{
    struct span bytes = input_locate(input, &entry->location);
    if (bytes.size < MD_GET(input, entry->location.size))
        note_missing_memory(input->report);
    if (MD_GET(input, entry->location.offset) == 0)
        return (struct range){0}; /* the bytes are in the 64-bit list */
    return add_memory(input, MD_GET(input, entry->address), bytes);
}

static void read_memory(struct minidump_input *input)
{
    size_t count;
    const struct md_memory *entries =
        input_list(input, input_stream(input, MD_MEMORY_LIST), "memory ranges", sizeof *entries,
                   MEMORY_RANGE_LIMIT, &count);
    for (size_t i = 0; i < count; i++)
        read_memory_entry(input, &entries[i]);
}

static void read_memory64(struct minidump_input *input)
{
    struct span stream = input_stream(input, MD_MEMORY64_LIST);
    const struct md_memory64_list *list = SPAN_TAKE(&stream, struct md_memory64_list);
    if (!list)
        return;
    const struct md_memory64 *entries = (const struct md_memory64 *)stream.bytes;
    size_t count = input_limit_count(input, "memory ranges", MD_GET(input, list->count),
                                     stream.size / sizeof *entries, MEMORY_RANGE_LIMIT);
    uint64_t offset = MD_GET(input, list->offset);
    for (size_t i = 0; i < count; i++) {
        struct span bytes = input_at(input, offset, MD_GET(input, entries[i].size));
        if (bytes.size < MD_GET(input, entries[i].size))
            note_missing_memory(input->report);
        add_memory(input, MD_GET(input, entries[i].address), bytes);
        offset += bytes.size;
    }
}

static bool read_context(const struct minidump_input *input, const struct md_location *location,
                         struct registers *registers)
{
    const struct cpu *cpu = input->report->cpu;
    struct span record = input_locate(input, location);
    if (!cpu || record.size < cpu->minidump.context_size ||
        bytes_load(record.bytes + cpu->minidump.flags_offset, cpu->minidump.flags_size,
                   input->big_endian) == 0)
        return false;
    for (unsigned i = 0; i < cpu->register_count; i++) {
        const struct cpu_register *slot = &cpu->registers[i];
        if (slot->minidump_size > 0)
            registers_set(registers, i,
                          bytes_load(record.bytes + slot->minidump_offset, slot->minidump_size,
                                     input->big_endian));
    }
    return true;
}

static void read_threads(struct minidump_input *input)
{
    struct report *report = input->report;
    size_t count;
    const struct md_thread *entries =
        input_list(input, input_stream(input, MD_THREAD_LIST), "threads", sizeof *entries,
                   REPORT_THREAD_LIMIT, &count);
    /* One more, for a crashed thread that the list lacks. */
    report->threads = ARENA_ARRAY(report->arena, struct report_thread, count + 1);
    for (size_t i = 0; report->threads && i < count; i++) {
        struct report_thread *thread = &report->threads[report->thread_count++];
        thread->tid = MD_GET32(input, entries[i].tid);
        thread->name = "";
        thread->stack_memory = read_memory_entry(input, &entries[i].stack);
        read_context(input, &entries[i].context, &thread->registers);
    }
}

static int by_tid(const void *a, const void *b)
{
    struct report_thread *const *first = a, *const *second = b;
    return SORT_ORDER((*first)->tid, (*second)->tid);
}

static struct report_thread **sort_by_tid(struct report *report)
{
    struct report_thread **sorted =
        ARENA_ARRAY(report->arena, struct report_thread *, report->thread_count);
    for (size_t i = 0; sorted && i < report->thread_count; i++)
        sorted[i] = &report->threads[i];
    if (sorted)
        qsort(sorted, report->thread_count, sizeof(struct report_thread *), by_tid);
    return sorted;
}

static void read_thread_names(struct minidump_input *input)
{
    struct report *report = input->report;
    size_t count;
    const struct md_thread_name *entries =
        input_list(input, input_stream(input, MD_THREAD_NAMES), "thread names", sizeof *entries,
                   REPORT_THREAD_LIMIT, &count);
    struct report_thread **sorted = sort_by_tid(report);
    for (size_t i = 0; sorted && i < count; i++) {
        struct report_thread *wanted = &(struct report_thread){MD_GET32(input, entries[i].tid)};
        /* Only their order tells apart threads to which a damaged dump gives one id. */
        struct report_thread *in_order = i < report->thread_count ? &report->threads[i] : NULL;
        struct report_thread **found = in_order && in_order->tid == wanted->tid
                                           ? &in_order
                                           : bsearch(&wanted, sorted, report->thread_count,
                                                     sizeof(struct report_thread *), by_tid);
        if (found)
            (*found)->name = input_utf16(input, MD_GET(input, entries[i].name_offset));
    }
}

static struct report_thread *find_thread(struct report *report, uint32_t tid)
{
    for (size_t i = 0; i < report->thread_count; i++)
        if (report->threads[i].tid == tid)
            return &report->threads[i];
    return NULL;
}

/* Breakpad stores si_addr for every signal. In one that was sent, those bytes hold the sender. */
static void take_sender_from_address(const struct minidump_input *input,
                                     struct report_signal *signal)
{
    const struct report *report = input->report;
    bool was_sent = signal->code < 0 || (signal->code == 0 && signal->number == SIGABRT);
    if (!report->is_foreign || !report->cpu || !was_sent || signal->sender_pid != 0)
        return;
    uint32_t low = (uint32_t)signal->address, high = (uint32_t)(signal->address >> 32);
    bool has_uid = report->cpu->word_size == 8;
    signal->sender_pid = has_uid && input->big_endian ? high : low;
    signal->sender_uid = !has_uid ? UINT32_MAX : input->big_endian ? low : high;
    signal->address = 0;
}

static void read_signal(const struct minidump_input *input, const struct md_exception *exception,
                        struct report_signal *signal)
{
    signal->number = (int)MD_GET32(input, exception->code);
    signal->code = (int)MD_GET32(input, exception->flags);
    signal->address = MD_GET(input, exception->address);
    if (MD_GET(input, exception->parameter_count) < 2)
        return;
    uint32_t first = MD_GET32(input, exception->parameters[0]);
    uint32_t second = MD_GET32(input, exception->parameters[1]);
    if (signal->code <= 0) {
        signal->sender_pid = first;
        signal->sender_uid = second;
    } else if (signal->number == SIGSYS) {
        signal->syscall = first;
        signal->syscall_arch = second;
    }
}

static void read_exception(struct minidump_input *input)
{
    struct report *report = input->report;
    struct span stream = input_stream(input, MD_EXCEPTION);
    const struct md_exception *exception = SPAN_TAKE(&stream, struct md_exception);
    if (exception && MD_GET(input, exception->code) != MD_DUMP_REQUESTED)
        read_signal(input, exception, &report->signal);
    else if (!input->has_summary && report->damage.count == 0)
        report->kind = REPORT_REQUESTED;
    take_sender_from_address(input, &report->signal);
    if (!exception || !report->threads)
        return;

    uint32_t tid = MD_GET32(input, exception->tid);
    report->crashed_thread = find_thread(report, tid);
    struct registers at_fault = {0};
    if (!read_context(input, &exception->context, &at_fault))
        return;
    if (!report->crashed_thread) {
        report->crashed_thread = &report->threads[report->thread_count++];
        *report->crashed_thread = (struct report_thread){.tid = tid, .name = ""};
    }
    report->crashed_thread->registers = at_fault;
}

static void read_build_id(const struct minidump_input *input, const struct md_module *entry,
                          struct report_module *module)
{
    struct span record = input_locate(input, &entry->code_view);
    const uint8_t *signature = span_take(&record, sizeof(md_u32));
    if (!signature || record.size > sizeof module->build_id ||
        bytes_load(signature, sizeof(md_u32), input->big_endian) != MD_BUILD_ID_SIGNATURE)
        return;
    static const uint8_t none[REPORT_BUILD_ID_LIMIT];
    if (memcmp(record.bytes, none, record.size) == 0)
        return;
    memcpy(module->build_id, record.bytes, record.size);
    module->build_id_size = (uint8_t)record.size;
}

static void read_modules(struct minidump_input *input)
{
    struct report *report = input->report;
    size_t count;
    const struct md_module *entries =
        input_list(input, input_stream(input, MD_MODULE_LIST), "modules", sizeof *entries,
                   REPORT_MODULE_LIMIT, &count);
    report->modules = ARENA_ARRAY(report->arena, struct report_module, count);
    for (size_t i = 0; report->modules && i < count; i++) {
        struct report_module *module = &report->modules[report->module_count++];
        module->range.start = MD_GET(input, entries[i].address);
        module->range.end = module->range.start + MD_GET(input, entries[i].size);
        module->path = input_utf16(input, MD_GET(input, entries[i].name_offset));
        module->is_executable = i == 0;
        read_build_id(input, &entries[i], module);
    }
}

static void read_maps(struct minidump_input *input)
{
    struct report *report = input->report;
    struct span stream = input_stream(input, MD_LINUX_MAPS);
    char *text = arena_copy(report->arena, stream.bytes, stream.size);
    size_t left_out = text ? maps_parse(report, text, stream.size) : 0;
    if (left_out > 0)
        report_note(report, &report->damage, "%zu lines of the memory map were not read.",
                    left_out);
}

/* Crashpad names a library by its soname alone. */
static void complete_module_paths(struct report *report)
{
    for (size_t i = 0; i < report->module_count; i++) {
        struct report_module *module = &report->modules[i];
        const struct report_mapping *mapping = report_find_mapping(report, module->range.start);
        if (!strchr(module->path, '/') && mapping && mapping->path[0] == '/')
            module->path = mapping->path;
    }
}

void minidump_read_process(struct minidump_input *input)
{
    read_system(input);
    read_pid(input);
    read_memory(input);
    read_memory64(input);
    read_threads(input);
    read_thread_names(input);
    read_exception(input);
    read_modules(input);
    read_maps(input);
    report_sort(input->report);
    report_bound_memory(input->report, input->file.size);
    complete_module_paths(input->report);
}

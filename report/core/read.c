#include "report/core/read.h"

#include "base/macros.h"
#include "base/text.h"
#include "report/core/parts.h"

#include <inttypes.h>
#include <signal.h>

static void identify_cpu(struct core *core, const GElf_Ehdr *header)
{
    struct report *report = core->report;
    core->word_size = header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    core->big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;
    for (const struct cpu *const *cpu = cpu_list; *cpu; cpu++) {
        if ((*cpu)->elf_machine == header->e_machine && (*cpu)->word_size == core->word_size &&
            (*cpu)->big_endian == core->big_endian) {
            report->cpu = *cpu;
            report->cpu_name = (*cpu)->name;
            return;
        }
    }
    char name[48];
    text_print(name, sizeof name, "elf%zu-machine-%u", 8 * core->word_size, header->e_machine);
    const char *copy = arena_copy(report->arena, name, strlen(name));
    report->cpu_name = copy ? copy : "unknown";
}

static void add_segment(struct report *report, const GElf_Phdr *segment, const uint8_t *bytes,
                        size_t size)
{
    uint64_t start = segment->p_vaddr;
    if (segment->p_memsz > UINT64_MAX - start)
        return;
    if (ARENA_APPEND(report->arena, report->mappings, report->mapping_count))
        report->mappings[report->mapping_count - 1] =
            (struct report_mapping){.range = {start, start + segment->p_memsz},
                                    .path = "",
                                    .permissions = core_permissions(segment)};
    if (segment->p_offset >= size)
        return;
    uint64_t present = MIN(MIN(segment->p_filesz, segment->p_memsz), size - segment->p_offset);
    if (present > 0 && ARENA_APPEND(report->arena, report->memory, report->memory_count))
        report->memory[report->memory_count - 1] =
            (struct report_memory){{start, start + present}, bytes + segment->p_offset};
}

/* Returns the size that the file should have. */
static uint64_t read_segments(struct report *report, Elf *elf, const uint8_t *bytes, size_t size)
{
    uint64_t whole_size = 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_filesz > 0)
            whole_size = MAX(whole_size, segment.p_offset + segment.p_filesz);
        if (segment.p_type == PT_LOAD && report->mapping_count < REPORT_MAPPING_LIMIT)
            add_segment(report, &segment, bytes, size);
        else if (segment.p_type == PT_LOAD)
            report_note(report, &report->omissions, "Only the first %d segments are read.",
                        REPORT_MAPPING_LIMIT);
    }
    report_sort(report);
    report_bound_memory(report, size);
    return whole_size;
}

/* After an overflow sp lies just below the stack, perhaps in a guard that is dumped as zeros. */
static void locate_stack(struct report *report, struct report_thread *thread)
{
    enum { OVERFLOW_REACH = 1 << 20 };
    if (!report->cpu || !registers_has(&thread->registers, report->cpu->sp))
        return;
    uint64_t sp = thread->registers.value[report->cpu->sp];
    size_t at = range_search(report->memory, report->memory_count, sizeof *report->memory, sp);
    const struct report_mapping *guard = report_find_mapping(report, sp);
    if (at < report->memory_count && guard && !(guard->permissions & MAPPING_WRITE) &&
        range_contains(report->memory[at].range, sp))
        at++;
    if (at >= report->memory_count)
        return;
    struct range found = report->memory[at].range;
    if (found.start > sp && found.start - sp > OVERFLOW_REACH)
        return;
    uint64_t lowest = sp - MIN(sp, report->cpu->red_zone);
    thread->stack_memory = (struct range){MAX(found.start, lowest), found.end};
}

static void describe_process(struct core *core)
{
    struct report *report = core->report;
    const char *process_name = core->process_name ? core->process_name : "";
    const struct report_module *executable = report_executable(report);
    report->product = executable ? text_base_name(executable->path) : process_name;
    report->is_foreign = true;
    /* The same core always gets the same id, so importing it twice stores it once. */
    text_print(report->id, sizeof report->id, "%016" PRIx64 "%016" PRIx64,
               core->fingerprint[0] ^ core->fingerprint[1], core->fingerprint[1]);

    for (size_t i = 0; i < report->thread_count; i++) {
        locate_stack(report, &report->threads[i]);
        if (report->threads[i].tid == report->pid)
            report->threads[i].name = process_name;
    }
    report->crashed_thread = report->threads;
    if (report->signal.number == 0 || report->signal.number == SIGSTOP) {
        report->signal = (struct report_signal){0};
        report->kind = REPORT_REQUESTED;
        report->reason = "a core was taken of the running process";
    } else if (!core->has_signal_details) {
        report_note(report, &report->omissions,
                    "The core gives neither the signal's code nor its address.");
    }
}

static bool read_elf(struct report *report, Elf *elf, const uint8_t *bytes, size_t size,
                     const char *name, struct faultline_error *error)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s: its ELF header is cut off or damaged",
                         name);
    if (header.e_type != ET_CORE)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s: an ELF file, but not a core", name);

    struct core core = {report, .fingerprint = {TEXT_HASH_START, TEXT_HASH_START}};
    identify_cpu(&core, &header);
    uint64_t whole_size = read_segments(report, elf, bytes, size);
    core_visit_notes(elf, size, core_read_note, &core);
    core_find_modules(&core);
    if (report->arena->exhausted)
        return error_out_of_memory(error);
    if (report->thread_count == 0)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s: the core %s", name,
                         whole_size == 0 || whole_size > size ? "is cut off before its threads"
                                                              : "holds no Linux threads");
    if (whole_size > size)
        report_note(report, &report->damage,
                    "The core is cut off: it has %zu of its %" PRIu64 " bytes.", size, whole_size);
    describe_process(&core);
    return true;
}

bool core_read(struct report *report, const uint8_t *bytes, size_t size, const char *name,
               struct faultline_error *error)
{
    elf_version(EV_CURRENT);
    /* libelf writes to an image only when it is asked to update it. */
    Elf *elf = elf_memory((char *)bytes, size);
    bool read = read_elf(report, elf, bytes, size, name, error);
    elf_end(elf);
    return read;
}

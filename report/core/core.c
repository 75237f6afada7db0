/* The steps that are the same for a core in a file and a core in a pipe. */
#include "report/core/core.h"

#include "base/macros.h"
#include "base/text.h"

#include <inttypes.h>
#include <signal.h>

const struct cpu *core_find_cpu(unsigned elf_machine, size_t word_size, bool big_endian)
{
    const struct cpu *const *cpu = cpu_list;
    while (*cpu && ((*cpu)->elf_machine != elf_machine || (*cpu)->word_size != word_size ||
                    (*cpu)->big_endian != big_endian))
        cpu++;
    return *cpu;
}

static void identify_cpu(struct core *core, const GElf_Ehdr *header)
{
    struct report *report = core->report;
    core->word_size = header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    core->big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;
    report->cpu = core_find_cpu(header->e_machine, core->word_size, core->big_endian);
    if (report->cpu) {
        report->cpu_name = report->cpu->name;
        return;
    }
    char name[48];
    text_print(name, sizeof name, "elf%zu-machine-%u", 8 * core->word_size, header->e_machine);
    const char *copy = arena_copy(report->arena, name, strlen(name));
    report->cpu_name = copy ? copy : "unknown";
}

bool core_begin(struct core *core, struct report *report, Elf *elf, const char *name,
                struct faultline_error *error)
{
    GElf_Ehdr header;
    *core = (struct core){report, .fingerprint = {TEXT_HASH_START, TEXT_HASH_START}};
    if (!gelf_getehdr(elf, &header))
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s: its ELF header is cut off or damaged",
                         name);
    if (header.e_type != ET_CORE)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s: an ELF file, but not a core", name);
    identify_cpu(core, &header);
    return true;
}

bool core_add_segment(struct core *core, const GElf_Phdr *segment)
{
    struct report *report = core->report;
    if (segment->p_filesz > 0)
        core->whole_size = MAX(core->whole_size, segment->p_offset + segment->p_filesz);
    if (segment->p_type != PT_LOAD || segment->p_memsz > UINT64_MAX - segment->p_vaddr)
        return false;
    if (report->mapping_count == REPORT_MAPPING_LIMIT) {
        report_note(report, &report->omissions, "Only the first %d segments are read.",
                    REPORT_MAPPING_LIMIT);
        return false;
    }
    struct report_mapping *mapping =
        ARENA_APPEND(report->arena, report->mappings, report->mapping_count);
    if (mapping)
        *mapping = (struct report_mapping){{segment->p_vaddr, segment->p_vaddr + segment->p_memsz},
                                           .path = "",
                                           .permissions = core_permissions(segment)};
    return mapping != NULL;
}

void core_add_memory(struct core *core, struct range range, const uint8_t *bytes)
{
    struct report *report = core->report;
    if (range.start < range.end &&
        ARENA_APPEND(report->arena, report->memory, report->memory_count))
        report->memory[report->memory_count - 1] = (struct report_memory){range, bytes};
}

/* After an overflow sp lies just below the stack, perhaps in a guard that is dumped as zeros. */
struct range core_find_stack(const struct report *report, const struct report_thread *thread,
                             const void *ranges, size_t count, size_t size)
{
    enum { OVERFLOW_REACH = 1 << 20 };
    if (!report->cpu || !registers_has(&thread->registers, report->cpu->sp))
        return (struct range){0};
    uint64_t sp = thread->registers.value[report->cpu->sp];
    size_t at = range_search(ranges, count, size, sp);
    const struct report_mapping *guard = report_find_mapping(report, sp);
    if (guard && !(guard->permissions & MAPPING_WRITE) && range_find(ranges, count, size, sp))
        at++;
    if (at >= count)
        return (struct range){0};
    struct range found = *(const struct range *)((const char *)ranges + at * size);
    if (found.start > sp && found.start - sp > OVERFLOW_REACH)
        return (struct range){0};
    return (struct range){MAX(found.start, sp - MIN(sp, report->cpu->red_zone)), found.end};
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
        report->threads[i].stack_memory =
            core_find_stack(report, &report->threads[i], report->memory, report->memory_count,
                            sizeof *report->memory);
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

bool core_finish(struct core *core, uint64_t size, const char *name, struct faultline_error *error)
{
    struct report *report = core->report;
    if (report->arena->exhausted)
        return error_out_of_memory(error);
    if (report->thread_count == 0)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s: the core %s", name,
                         core->whole_size == 0 || core->whole_size > size
                             ? "is cut off before its threads"
                             : "holds no Linux threads");
    if (core->whole_size > size)
        report_note(report, &report->damage,
                    "The core is cut off: it has %" PRIu64 " of its %" PRIu64 " bytes.", size,
                    core->whole_size);
    describe_process(core);
    return true;
}

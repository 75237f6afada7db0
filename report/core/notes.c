/* The notes of a core. Their layouts are the kernel's, and differ between the supported CPUs only
 * by word size. */
#include "report/core/notes.h"

#include "base/macros.h"
#include "base/text.h"
#include "report/maps.h"
#include "report/process/beacon.h"

#include <signal.h>

enum { NOTE_SEGMENT_LIMIT = 8 };

/* What lies past the note's end reads as 0. */
static uint64_t field(const struct core *core, const struct core_note *note, size_t offset,
                      size_t size)
{
    if (!bytes_within(offset, size, note->size))
        return 0;
    return bytes_load(note->bytes + offset, size, core->big_endian);
}

static uint64_t word(const struct core *core, const struct core_note *note, size_t index)
{
    return field(core, note, index * core->word_size, core->word_size);
}

void core_read_registers(const struct cpu *cpu, const uint8_t *bytes, size_t size,
                         struct registers *registers)
{
    for (unsigned i = 0; i < cpu->register_count; i++) {
        int slot = cpu->registers[i].core_slot;
        if (slot >= 0 && (size_t)slot < size / cpu->word_size)
            registers_set(
                registers, i,
                bytes_load(bytes + (size_t)slot * cpu->word_size, cpu->word_size, cpu->big_endian));
    }
}

/* struct elf_prstatus. The thread that took the signal comes first. */
static void read_thread(struct core *core, const struct core_note *note)
{
    struct report *report = core->report;
    if (report->thread_count == REPORT_THREAD_LIMIT)
        return;
    struct report_thread *thread =
        ARENA_APPEND(report->arena, report->threads, report->thread_count);
    if (!thread)
        return;
    thread->name = "";
    thread->tid = (uint32_t)field(core, note, 16 + 2 * core->word_size, 4);
    size_t registers = 32 + 10 * core->word_size;
    if (report->cpu && registers < note->size)
        core_read_registers(report->cpu, note->bytes + registers, note->size - registers,
                            &thread->registers);
    if (report->thread_count == 1)
        report->signal.number = (int)field(core, note, 12, 2);
    if (report->thread_count == REPORT_THREAD_LIMIT)
        report_note(report, &report->omissions, "Only the first %d threads are read.",
                    REPORT_THREAD_LIMIT);
}

/* siginfo_t. gdb writes one after each thread. */
static void read_signal(struct core *core, const struct core_note *note)
{
    struct report_signal *signal = &core->report->signal;
    if (core->report->thread_count != 1 || (int)field(core, note, 0, 4) != signal->number)
        return;
    core->has_signal_details = true;
    core->traits.was_reported = beacon_has_mark((int)field(core, note, 4, 4));
    size_t details = ALIGN_UP((size_t)12, core->word_size);
    signal->code = (int)field(core, note, 8, 4);
    if (signal->code <= 0) {
        signal->sender_pid = (uint32_t)field(core, note, details, 4);
        signal->sender_uid = (uint32_t)field(core, note, details + 4, 4);
        return;
    }
    signal->address = field(core, note, details, core->word_size);
    if (signal->number == SIGSYS) {
        signal->syscall = (uint32_t)field(core, note, details + core->word_size, 4);
        signal->syscall_arch = (uint32_t)field(core, note, details + core->word_size + 4, 4);
    }
}

/* struct elf_prpsinfo, from its end: the size of the user id near its start varies. */
static void read_process(struct core *core, const struct core_note *note)
{
    enum { IDS_SIZE = 16, NAME_SIZE = 16, ARGUMENTS_SIZE = 80 };
    if (note->size < IDS_SIZE + NAME_SIZE + ARGUMENTS_SIZE)
        return;
    size_t name = note->size - ARGUMENTS_SIZE - NAME_SIZE;
    core->report->pid = (uint32_t)field(core, note, name - IDS_SIZE, 4);
    core->process_name = arena_copy(core->report->arena, note->bytes + name, NAME_SIZE);
}

static void read_auxiliary_vector(struct core *core, const struct core_note *note)
{
    for (size_t i = 0; word(core, note, i) != AT_NULL; i += 2) {
        uint64_t type = word(core, note, i), value = word(core, note, i + 1);
        if (type == AT_ENTRY)
            core->entry = value;
        else if (type == AT_SYSINFO_EHDR)
            core->vdso = value;
        else if (type == AT_EXECFN)
            core->execfn = value;
        else if (type == AT_SECURE)
            core->traits.is_privileged = value != 0;
    }
}

/* A count, a page size, (start, end, page offset) for each mapping, and then their paths. */
static void read_files(struct core *core, const struct core_note *note)
{
    struct report *report = core->report;
    uint64_t count = word(core, note, 0), page_size = word(core, note, 1);
    if (core->files || count > note->size || (2 + 3 * count) * core->word_size > note->size)
        return;
    size_t table_size = (2 + 3 * count) * core->word_size, paths_size = note->size - table_size;
    char *paths = arena_copy(report->arena, note->bytes + table_size, paths_size);
    if (count > REPORT_MAPPING_LIMIT)
        report_note(report, &report->omissions, "Only the first %d mapped files are read.",
                    REPORT_MAPPING_LIMIT);
    count = MIN(count, REPORT_MAPPING_LIMIT);
    core->files = ARENA_ARRAY(report->arena, struct report_mapping, count);
    for (size_t i = 0, at = 0; paths && core->files && i < count && at < paths_size; i++) {
        size_t length = strlen(paths + at);
        core->files[core->file_count++] = (struct report_mapping){
            .range = {word(core, note, 2 + 3 * i), word(core, note, 3 + 3 * i)},
            .offset = word(core, note, 4 + 3 * i) * page_size,
            .path = paths + at,
            .permissions = CORE_PERMISSIONS_UNKNOWN,
            .deleted = maps_cut_deleted_mark(paths + at),
        };
        at += length + 1;
    }
}

void core_read_note(struct core *core, const struct core_note *note)
{
    if (strcmp(note->owner, "CORE") != 0)
        return;
    uint64_t *half = &core->fingerprint[note->type == NT_PRSTATUS];
    *half = text_hash(*half, note->bytes, note->size);

    if (note->type == NT_PRSTATUS)
        read_thread(core, note);
    else if (note->type == NT_SIGINFO)
        read_signal(core, note);
    else if (note->type == NT_PRPSINFO)
        read_process(core, note);
    else if (note->type == NT_AUXV)
        read_auxiliary_vector(core, note);
    else if (note->type == NT_FILE)
        read_files(core, note);
}

static void read_segment(struct core *core, Elf_Data *data)
{
    const char *bytes = data->d_buf;
    GElf_Nhdr header;
    size_t owner, body;
    for (size_t at = 0; (at = gelf_getnote(data, at, &header, &owner, &body)) > 0;) {
        if (header.n_namesz == 0 || bytes[owner + header.n_namesz - 1] != '\0')
            continue;
        core_read_note(core, &(struct core_note){bytes + owner, header.n_type,
                                                 (const uint8_t *)bytes + body, header.n_descsz});
    }
}

void core_read_notes(struct core *core, Elf *elf, size_t size)
{
    GElf_Phdr segment;
    int visited = 0;
    for (int i = 0; visited < NOTE_SEGMENT_LIMIT && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_NOTE || segment.p_offset >= size)
            continue;
        Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
                                              MIN(segment.p_filesz, size - segment.p_offset),
                                              segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
        if (data)
            read_segment(core, data);
        visited++;
    }
}

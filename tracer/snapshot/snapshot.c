#include "tracer/snapshot/snapshot.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "report/load.h"
#include "report/maps.h"
#include "report/process/facts.h"
#include "report/process/machine.h"

#include <faultline/faultline.h>

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct proc_path {
    char text[48];
};

static struct proc_path path_of(const struct snapshot *snapshot, const char *name)
{
    struct proc_path path;
    text_print(path.text, sizeof path.text, "%s/%s", snapshot->proc, name);
    return path;
}

/* /proc/PID/mem would also give what the process itself cannot read, such as a guard page. */
static bool read_memory(const void *context, uint64_t address, void *buffer, size_t size)
{
    const struct snapshot *snapshot = context;
    const struct report_mapping *mapping = report_find_mapping(snapshot->report, address);
    return mapping && mapping->permissions & MAPPING_READ &&
           pread(snapshot->memory_fd, buffer, size, (off_t)address) == (ssize_t)size;
}

static const char *name_executable(const struct snapshot *snapshot)
{
    char path[PATH_MAX] = "";
    if (readlink(path_of(snapshot, "exe").text, path, sizeof path - 1) <= 0)
        file_read_start(path_of(snapshot, "comm").text, path, sizeof path);
    if (text_ends_with(path, "\n"))
        path[strlen(path) - 1] = '\0';
    maps_cut_deleted_mark(path);
    return arena_copy(snapshot->report->arena, path, strlen(path));
}

/* From the kernel's copies, which no overflow can reach. */
static struct process_layout read_layout(const struct snapshot *snapshot)
{
    enum { STACK_START_FIELD = 28, AUXILIARY_LIMIT = 64 };
    struct process_layout layout = {name_executable(snapshot)};
    char line[1024] = "";
    file_read_start(path_of(snapshot, "stat").text, line, sizeof line);
    layout.main_stack_top = proc_stat_number(line, STACK_START_FIELD);
    ElfW(auxv_t) vector[AUXILIARY_LIMIT] = {0};
    file_read_start(path_of(snapshot, "auxv").text, (char *)vector, sizeof vector);
    for (size_t i = 0; i < AUXILIARY_LIMIT; i++) {
        if (vector[i].a_type == AT_PHDR)
            layout.program_headers = vector[i].a_un.a_val;
        else if (vector[i].a_type == AT_SYSINFO_EHDR)
            layout.vdso = vector[i].a_un.a_val;
    }
    return layout;
}

static void open_files(struct snapshot *snapshot)
{
    struct stat ours, theirs;
    snapshot->executable_fd = open(path_of(snapshot, "exe").text, O_RDONLY | O_CLOEXEC);
    if (stat("/proc/self/ns/mnt", &ours) == 0 &&
        stat(path_of(snapshot, "ns/mnt").text, &theirs) == 0 && ours.st_ino != theirs.st_ino)
        snapshot->root_fd = open(path_of(snapshot, "root").text, O_PATH | O_CLOEXEC);
    text_print(snapshot->sysroot, sizeof snapshot->sysroot, "/proc/self/fd/%d", snapshot->root_fd);
}

void snapshot_list_modules(struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    report->mappings = NULL;
    report->modules = NULL;
    report->mapping_count = report->module_count = 0;
    if (process_read_maps(report, path_of(snapshot, "maps").text))
        process_find_modules(report, &snapshot->probe, &snapshot->layout);
}

/* The process may link Faultline, and have made choices that we cannot see. */
static void assume_strictest_privacy(struct snapshot *snapshot)
{
    snapshot->settings.flags |= FAULTLINE_REQUIRE_CONSENT | FAULTLINE_FRAMES_ONLY;
    REPORT_OMIT(snapshot->report,
                "Its memory could not be read: a process that has changed its user, or is not "
                "dumpable, needs a tracer with CAP_SYS_PTRACE.");
    REPORT_OMIT(
        snapshot->report,
        "Its privacy settings are unknown, so this report is not uploaded without consent.");
}

bool snapshot_begin(struct snapshot *snapshot, pid_t tid, const struct beacon_settings *settings,
                    struct faultline_error *error)
{
    *snapshot = (struct snapshot){.report = report_create(error),
                                  .memory_fd = tracee_open_memory(tid),
                                  .probe = {.read_other = read_memory, .context = snapshot},
                                  .executable_fd = -1,
                                  .root_fd = -1,
                                  .settings = *settings};
    struct report *report = snapshot->report;
    if (!report)
        return false;
    if (!tracee_read_status(tid, &snapshot->status))
        return error_set(error, FAULTLINE_ERROR_NOT_FOUND, "process %d has ended", tid);
    text_print(snapshot->proc, sizeof snapshot->proc, "/proc/%d", tid);
    report_generate_id(report);
    report->time = clock_read(CLOCK_REALTIME);
    report->pid = (uint32_t)snapshot->status.pid;
    report->resident_size = snapshot->status.resident_size;
    report->cpu = tracee_cpu();
    report->cpu_name = report->cpu->name;
    snapshot->layout = read_layout(snapshot);
    if (!snapshot->layout.executable)
        return error_out_of_memory(error);
    open_files(snapshot);
    snapshot_list_modules(snapshot);
    if (snapshot->memory_fd < 0)
        assume_strictest_privacy(snapshot);
    return true;
}

void snapshot_end(struct snapshot *snapshot)
{
    const int descriptors[] = {snapshot->memory_fd, snapshot->executable_fd, snapshot->root_fd};
    for (size_t i = 0; i < COUNT(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    report_free(snapshot->report);
}

static void describe_machine(const struct snapshot *snapshot)
{
    char cpus[512] = "", model[128];
    file_read_start("/proc/cpuinfo", cpus, sizeof cpus);
    const char *name = proc_field(cpus, "model name");
    name = name ? name + strspn(name, ": ") : "";
    text_print(model, sizeof model, "%.*s", (int)strcspn(name, "\n"), name);
    struct machine machine = machine_describe(
        snapshot->report->arena, snapshot->root_fd >= 0 ? snapshot->sysroot : "", model);
    if (!snapshot->report->arena->exhausted)
        machine_put(&machine, snapshot->report);
}

void snapshot_describe(struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    const struct beacon_settings *settings = &snapshot->settings;
    report->product =
        settings->product ? settings->product : text_base_name(snapshot->layout.executable);
    report->version = settings->version ? settings->version : "";
    report->destination = settings->destination ? settings->destination : "";
    report->destination_hash = settings->destination_hash;
    if (settings->flags & FAULTLINE_REQUIRE_CONSENT && report->consent == CONSENT_NOT_REQUIRED)
        report->consent = CONSENT_PENDING;
    if (settings->flags & FAULTLINE_FRAMES_ONLY)
        report->privacy = PRIVACY_FRAMES_ONLY;
    report->descriptor_count = proc_count_descriptors(path_of(snapshot, "fd").text, false);
    process_read_limits(report, snapshot->status.pid);
    describe_machine(snapshot);
}

void snapshot_use_inner_ids(struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    struct tracee_status status;
    if (snapshot->status.inner_pid == snapshot->status.pid)
        return;
    report->pid = (uint32_t)snapshot->status.inner_pid;
    for (size_t i = 0; i < report->thread_count; i++)
        if (tracee_read_status((pid_t)report->threads[i].tid, &status))
            report->threads[i].tid = (uint32_t)status.inner_tid;
}

struct report_thread *snapshot_find_thread(const struct snapshot *snapshot, pid_t tid)
{
    const struct report *report = snapshot->report;
    for (size_t i = 0; i < report->thread_count; i++)
        if (report->threads[i].tid == (uint32_t)tid)
            return &report->threads[i];
    return NULL;
}

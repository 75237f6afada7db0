#include "tracer/snapshot/linked.h"

#include "report/process/image.h"
#include "store/consent.h"
#include "store/path.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

static bool read_beacon(struct memory_probe *probe, const struct report_module *module,
                        struct beacon *beacon)
{
    struct image image;
    int32_t distance;
    if (!image_read(&image, probe, module->range.start))
        return false;
    struct range note = image_find_note(&image, probe, BEACON_OWNER, BEACON_VERSION);
    return range_size(note) == sizeof distance &&
           memory_read(probe, note.start, &distance, sizeof distance) &&
           memory_read(probe, note.start + (uint64_t)(int64_t)distance, beacon, sizeof *beacon) &&
           beacon->journal;
}

/* A program with a copy of its own may also have the preloaded one, which has then retired. */
bool linked_find(struct snapshot *snapshot, struct beacon *beacon)
{
    const struct report *report = snapshot->report;
    bool found = false;
    for (size_t i = 0; i < report->module_count; i++) {
        struct beacon next;
        if (!read_beacon(&snapshot->probe, &report->modules[i], &next))
            continue;
        if (!found || !strstr(report->modules[i].path, "libfaultline-preload"))
            *beacon = next;
        found = true;
    }
    return found;
}

/* NULL if it cannot be read. */
static const char *copy_string(struct snapshot *snapshot, const char *address)
{
    char text[PATH_MAX];
    return memory_read_string(&snapshot->probe, (uintptr_t)address, text, sizeof text)
               ? arena_copy(snapshot->report->arena, text, strlen(text))
               : NULL;
}

/* The uploader looks for the user's answer beside the report, which may be stored elsewhere. */
static void read_refusal(struct snapshot *snapshot, const char *root, const char *program)
{
    char folder[PATH_MAX];
    const char *sysroot = snapshot_sysroot(snapshot);
    text_print(folder, sizeof folder, "%s%s/%s", sysroot ? sysroot : "", root, program);
    if (consent_read(folder) == CONSENT_WITHDRAWN)
        snapshot->report->consent = CONSENT_WITHDRAWN;
}

static void read_settings(struct snapshot *snapshot, const struct beacon *beacon)
{
    const struct beacon_settings *theirs = &beacon->settings;
    struct beacon_settings *ours = &snapshot->settings;
    ours->flags |= theirs->flags;
    ours->product = copy_string(snapshot, theirs->product);
    ours->version = copy_string(snapshot, theirs->version);
    ours->destination = copy_string(snapshot, theirs->destination);
    ours->destination_hash = theirs->destination_hash;
    const char *root = copy_string(snapshot, theirs->root);
    const char *program = copy_string(snapshot, theirs->program);
    if (!root || !program)
        return;
    read_refusal(snapshot, root, program);
    if (snapshot->status.uid != geteuid() || snapshot->root_fd >= 0)
        return;
    ours->root = root;
    ours->program = program;
    ours->max_reports = theirs->max_reports;
    ours->max_bytes = theirs->max_bytes;
    const struct report_mapping *journal =
        report_find_mapping(snapshot->report, (uintptr_t)beacon->journal);
    if (journal && text_ends_with(journal->path, STORE_RUN_SUFFIX))
        snapshot->run_file = journal->path;
}

void linked_read(struct snapshot *snapshot, const struct beacon *beacon)
{
    static struct journal journal;
    read_settings(snapshot, beacon);
    if (memory_read(&snapshot->probe, (uintptr_t)beacon->journal, &journal, sizeof journal))
        journal_read(&journal, BREADCRUMB_LANES, journal_boot_time(), snapshot->report);
    else
        REPORT_OMIT(snapshot->report, "The annotations and breadcrumbs could not be read.");
}

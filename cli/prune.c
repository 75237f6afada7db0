#include "cli/commands.h"

#include "base/macros.h"
#include "cli/common/collector_index.h"
#include "cli/common/selection.h"
#include "render/printer.h"

#define KEEP_UNSET UINT64_MAX

static bool all, dry_run;
static uint64_t keep = KEEP_UNSET;

static bool remove_reports(struct listing *listing, const char *root, struct faultline_error *error)
{
    struct printer printer = {stdout};
    size_t kept = keep == KEEP_UNSET ? 0 : (size_t)MIN(keep, listing->count);
    for (size_t i = kept; i < listing->count; i++) {
        const struct store_entry *entry = listing->items[i].entry;
        if (dry_run)
            printer_line(&printer, STYLE_PLAIN, "%s", entry->id);
        else if (!store_remove(entry->path, error))
            return false;
    }
    printer_line(&printer, STYLE_PLAIN, "%s %zu of the %zu reports in %s",
                 dry_run ? "Would remove" : "Removed", listing->count - kept, listing->scan.count,
                 root);
    return printer_finish(&printer, error) && (dry_run || collector_index_update(root, error));
}

static int run(struct argument_list operands)
{
    (void)operands;
    if (!all && keep == KEEP_UNSET && !selection_is_given())
        selection.filter.states = 1U << STORE_SENT;
    return selection_run(remove_reports);
}

static const struct command_option options[] = {
    {"keep", 0, "COUNT", "spare the newest COUNT of those that match", .number = &keep},
    {"all", 0, NULL, "remove every report, sent or not", .flag = &all},
    {"dry-run", 0, NULL, "only say what would be removed", .flag = &dry_run},
    SELECTION_OPTIONS,
    COMMAND_STORE_OPTION,
    {0},
};

const struct command command_prune = {
    .name = "prune",
    .summary = "Remove sent reports, or those that match",
    .description = "With no option, removes only the reports that a server has accepted.\n"
                   "Otherwise removes all that match, whether they were sent or not.\n",
    .examples = "faultline prune --older-than 30d\n"
                "faultline prune --program server --keep 10 --dry-run\n",
    .options = options,
    .run = run,
};

#include "cli/commands.h"

#include "cli/common/collector_index.h"
#include "render/printer.h"
#include "store/store.h"

/* Takes a path only as `list --json` gives it, so that no file outside the store is removed. */
static const struct store_entry *find_entry(struct store_scan *scan, const char *wanted,
                                            struct faultline_error *error)
{
    const struct store_entry *entry = store_find_path(scan, wanted);
    return entry ? entry : store_find(scan, wanted, error);
}

/* Nothing is removed unless every operand names a report. */
static bool remove_reports(struct store_scan *scan, struct argument_list operands,
                           struct faultline_error *error)
{
    struct store_entry *chosen = ARENA_ARRAY(&scan->arena, struct store_entry, operands.count);
    bool *taken = ARENA_ARRAY(&scan->arena, bool, scan->count + 1);
    size_t count = 0;
    if (!chosen || !taken)
        return error_out_of_memory(error);
    for (size_t i = 0; i < operands.count; i++) {
        const struct store_entry *entry = find_entry(scan, operands.items[i], error);
        if (!entry)
            return false;
        if (!taken[entry - scan->entries])
            chosen[count++] = *entry;
        taken[entry - scan->entries] = true;
    }
    struct printer printer = {stdout};
    for (size_t i = 0; i < count; i++) {
        if (!store_remove(chosen[i].path, error))
            return false;
        printer_line(&printer, STYLE_PLAIN, "Removed %s", chosen[i].id);
    }
    return printer_finish(&printer, error);
}

static int run(struct argument_list operands)
{
    struct faultline_error error;
    char root[PATH_MAX];
    if (!command_store_root(root, &error))
        return command_fail(&error);
    struct store_scan scan;
    bool done = store_scan(root, &scan, &error) && remove_reports(&scan, operands, &error) &&
                collector_index_update(root, &error);
    store_scan_release(&scan);
    return done ? EXIT_OK : command_fail(&error);
}

static const struct command_option options[] = {COMMAND_STORE_OPTION, {0}};

const struct command command_rm = {
    .name = "rm",
    .operands = "REPORT...",
    .summary = "Remove reports from the store",
    .description = "A REPORT is an id, the start of one, or `latest`.\n",
    .examples = "faultline rm 3f9c21aa latest\n",
    .options = options,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};

#include "cli/commands.h"

#include "base/macros.h"
#include "cli/selection.h"

#include <inttypes.h>
#include <locale.h>
#include <unistd.h>

/* Reports that have no resolved frames cost milliseconds each, and a list has microseconds. */
enum { ANALYSIS_LIMIT = 8 };

static bool json, group;
static uint64_t limit = UINT64_MAX;

static bool write_groups(struct inventory *inventory, struct pen *pen,
                         struct faultline_error *error)
{
    size_t count;
    const struct inventory_group *groups = inventory_group(inventory, &count, error);
    if (!groups)
        return false;
    count = (size_t)MIN(count, limit);
    if (json)
        inventory_write_group_json(groups, count, pen);
    else if (count > 0)
        inventory_write_group_table(inventory, groups, count, pen);
    return true;
}

static bool write_reports(struct inventory *inventory, struct pen *pen,
                          struct faultline_error *error)
{
    inventory->count = (size_t)MIN(inventory->count, limit);
    if (!inventory_analyze(inventory, ANALYSIS_LIMIT, error))
        return false;
    if (json)
        inventory_write_json(inventory, pen);
    else if (inventory->count > 0)
        inventory_write_table(inventory, pen);
    return true;
}

static bool write_list(struct inventory *inventory, const char *root, struct faultline_error *error)
{
    struct pen pen = {stdout, pen_colour_suits(STDOUT_FILENO)};
    if (!json && inventory->count == 0)
        pen_line(&pen, PEN_PLAIN, "No %sreports in %s", selection_is_given() ? "such " : "", root);
    if (!(group ? write_groups : write_reports)(inventory, &pen, error))
        return false;
    if (!json && inventory->listing.dropped > 0)
        pen_line(&pen, PEN_DOUBT, "The store's quotas have dropped %" PRIu64 " more.",
                 inventory->listing.dropped);
    return pen_finish(&pen, error);
}

static int run(struct argument_list operands)
{
    (void)operands;
    static char output_buffer[64 * KIB];
    setvbuf(stdout, output_buffer, _IOFBF, sizeof output_buffer);
    setlocale(LC_CTYPE, ""); /* for the width of other scripts */
    return selection_run(write_list);
}

static const struct command_option options[] = {
    {"json", 0, NULL, "print JSON", .flag = &json},
    {"group", 'g', NULL, "count the reports of each bug", .flag = &group},
    {"limit", 'n', "COUNT", "print no more rows than this", .number = &limit},
    SELECTION_OPTIONS,
    COMMAND_STORE_OPTION,
    {0},
};

const struct command command_list = {
    .name = "list",
    .summary = "List the stored reports, newest first",
    .examples = "faultline list --since 2d --program server\n"
                "faultline list --group\n",
    .options = options,
    .run = run,
};

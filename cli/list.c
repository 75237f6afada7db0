#include "cli/commands.h"

#include "analysis/listing.h"
#include "base/macros.h"
#include "cli/common/selection.h"
#include "render/list.h"

#include <inttypes.h>
#include <locale.h>
#include <unistd.h>

/* Analyzing a report that has no resolved frames takes milliseconds, so a plain list does few. */
enum { ANALYSIS_LIMIT = 8 };

static bool json, group, paths;
static uint64_t limit = UINT64_MAX;

static bool write_groups(struct listing *listing, struct printer *printer,
                         struct faultline_error *error)
{
    size_t count;
    if (!listing_analyze(listing, SIZE_MAX, error))
        return false;
    const struct listing_group *groups = listing_group(listing, &count, error);
    if (!groups)
        return false;
    count = (size_t)MIN(count, limit);
    if (json)
        render_groups_json(groups, count, printer);
    else if (paths)
        render_call_paths(listing, groups, count, printer);
    else if (count > 0)
        render_groups_table(listing, groups, count, printer);
    return true;
}

static bool write_reports(struct listing *listing, struct printer *printer,
                          struct faultline_error *error)
{
    listing->count = (size_t)MIN(listing->count, limit);
    if (!listing_analyze(listing, ANALYSIS_LIMIT, error))
        return false;
    if (json)
        render_list_json(listing, printer);
    else if (listing->count > 0)
        render_list_table(listing, printer);
    return true;
}

static bool write_list(struct listing *listing, const char *root, struct faultline_error *error)
{
    struct printer printer = {stdout, printer_should_colour(STDOUT_FILENO)};
    if (!json && listing->count == 0)
        printer_line(&printer, STYLE_PLAIN, "No %sreports in %s",
                     selection_is_given() ? "such " : "", root);
    if (!(group || paths ? write_groups : write_reports)(listing, &printer, error))
        return false;
    if (!json && listing->scan.dropped > 0)
        printer_line(&printer, STYLE_WARNING, "The store's quotas have dropped %" PRIu64 " more.",
                     listing->scan.dropped);
    return printer_finish(&printer, error);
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
    {"paths", 0, NULL, "group, and show the call paths that lead to each bug", .flag = &paths},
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

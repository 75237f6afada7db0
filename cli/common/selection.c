#include "cli/common/selection.h"

#include "analysis/listing.h"
#include "base/clock.h"
#include "render/times.h"

#include <string.h>

struct selection selection;

bool selection_is_given(void)
{
    const struct listing_filter *filter = &selection.filter;
    return filter->product || filter->version || filter->cause || filter->frame ||
           filter->signature || selection.since || selection.older_than ||
           selection.states.count > 0 || selection.annotations.count > 0;
}

static int parse_state(const char *name, unsigned *states)
{
    for (enum store_state state = STORE_PENDING; state <= STORE_REJECTED; state++) {
        if (strcasecmp(name, store_state_name(state)) == 0) {
            *states |= 1U << state;
            return EXIT_OK;
        }
    }
    return command_usage_error("\"%s\" is not a state: use pending, sent or rejected", name);
}

static int parse_time(const char *text, uint64_t *time)
{
    if (!text || times_parse(text, clock_read(CLOCK_REALTIME), time))
        return EXIT_OK;
    return command_usage_error(
        "\"%s\" is neither an age, such as 12h or 7d, nor a date, such as 2027-01-31", text);
}

/* An unset shell variable must not make `prune` match everything. */
static int refuse_empty_text(const struct listing_filter *filter)
{
    bool empty = (filter->cause && !filter->cause[0]) || (filter->frame && !filter->frame[0]) ||
                 (filter->signature && !filter->signature[0]);
    return empty ? command_usage_error("a filter's text cannot be empty") : EXIT_OK;
}

static int check_annotation(const char *pair)
{
    return pair[0] != '=' && strchr(pair, '=')
               ? EXIT_OK
               : command_usage_error("--annotation takes KEY=VALUE, such as user=bob");
}

static int parse_options(struct listing_filter *filter)
{
    filter->has_before = selection.older_than != NULL;
    int status = refuse_empty_text(filter);
    if (status == EXIT_OK)
        status = parse_time(selection.since, &filter->since);
    if (status == EXIT_OK)
        status = parse_time(selection.older_than, &filter->before);
    for (size_t i = 0; status == EXIT_OK && i < selection.states.count; i++)
        status = parse_state(selection.states.items[i], &filter->states);
    filter->annotations = selection.annotations.items;
    for (size_t i = 0; status == EXIT_OK && i < selection.annotations.count; i++)
        status = check_annotation(selection.annotations.items[i]);
    return status;
}

int selection_run(bool (*use)(struct listing *listing, const char *root,
                              struct faultline_error *error))
{
    int status = parse_options(&selection.filter);
    if (status != EXIT_OK)
        return status;
    struct faultline_error error;
    char root[PATH_MAX];
    if (!command_store_root(root, &error))
        return command_fail(&error);
    struct listing listing;
    bool done = listing_open(&listing, root, &error) &&
                listing_select(&listing, &selection.filter, &error) && use(&listing, root, &error);
    listing_close(&listing);
    return done ? EXIT_OK : command_fail(&error);
}

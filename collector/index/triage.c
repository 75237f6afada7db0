#include "collector/index/triage.h"

#include "base/clock.h"
#include "base/macros.h"
#include "collector/analyzer/summary.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define INVALID(error, ...) error_set(error, FAULTLINE_ERROR_ARGUMENT, __VA_ARGS__)

static uint32_t group_of(const struct catalog *catalog, const struct entry *entry)
{
    return catalog_bucket(catalog, entry->bucket)->group;
}

/* Of the reports that are shown under a group. Returns a text. */
static uint32_t newest_version(struct catalog *catalog, uint32_t group)
{
    const struct release *newest = catalog_release(catalog, 0);
    for (uint32_t i = 1; i < catalog->buckets.count; i++) {
        const struct bucket *bucket = catalog_bucket(catalog, i);
        const struct release *release = catalog_release(catalog, bucket->release);
        if (catalog_resolve_group(catalog, bucket->group) == group &&
            version_follows(catalog_version(catalog, release->product, release->version),
                            catalog_version(catalog, release->product, newest->version)))
            newest = release;
    }
    return newest->version;
}

static uint32_t add_trimmed(struct catalog *catalog, const char *text)
{
    while (text && isspace((unsigned char)*text))
        text++;
    size_t length = text ? strlen(text) : 0;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return pool_add(&catalog->texts, text, length);
}

static bool check_members(const json_t *changes, struct faultline_error *error)
{
    if (!json_is_object(changes))
        return INVALID(error, "the body must be a JSON object");
    const char *name;
    const json_t *value;
    json_object_foreach((json_t *)changes, name, value)
    {
        bool is_note = strcmp(name, "note") == 0;
        size_t limit = is_note ? TRIAGE_NOTE_LIMIT : SUMMARY_LABEL_LIMIT;
        if (!is_note && strcmp(name, "status") != 0 && strcmp(name, "resolved_in") != 0 &&
            strcmp(name, "merged_into") != 0)
            return INVALID(
                error, "there is no member \"%s\": use status, resolved_in, note or merged_into",
                name);
        if ((!json_is_string(value) && !json_is_null(value)) || json_string_length(value) > limit)
            return INVALID(error, "%s must be null, or a string of at most %zu bytes", name, limit);
    }
    return true;
}

/* Skips a word that people type before a version, as in "fixed in 2.1". NULL if there is none. */
static const char *skip_filler(const char *text)
{
    static const char *const words[] = {"commit ", "fixed ", "in ", "release ", "v ", "version "};
    for (size_t i = 0; i < COUNT(words); i++) {
        size_t length = strlen(words[i]);
        if (strncasecmp(text, words[i], length) == 0)
            return text + length + strspn(text + length, " ");
    }
    return NULL;
}

/* Returns the name as the product spells it, or NULL if it is unlike all the product's versions.
 * `example` is then the last of those, if there is any. */
static const char *fit_version(const struct catalog *catalog, uint32_t product, const char *name,
                               const char **example)
{
    bool fits = false;
    for (uint32_t i = 1; i < catalog->releases.count; i++) {
        const struct release *release = catalog_release(catalog, i);
        if (release->product != product || !release->version)
            continue;
        *example = catalog_text(catalog, release->version);
        if (version_is_same(name, *example))
            return *example;
        fits = fits || version_is_like(name, *example);
    }
    return fits || (!*example && !skip_filler(name)) ? name : NULL;
}

/* Replaces the text that a user typed with the version that it means. */
static bool read_version(struct catalog *catalog, uint32_t product, uint32_t *text,
                         struct faultline_error *error)
{
    const char *typed = catalog_text(catalog, *text), *example = NULL, *name = NULL;
    for (const char *rest = typed; rest && !name; rest = skip_filler(rest))
        name = fit_version(catalog, product, rest, &example);
    if (!name)
        return INVALID(error,
                       "\"%s\" cannot be ordered among this product's versions, such as \"%s\": "
                       "give a version of that form, or none",
                       typed, example);
    char copy[SUMMARY_LABEL_SIZE]; /* adding a text moves the others */
    *text = pool_add_string(&catalog->texts, summary_label(copy, name));
    return true;
}

static bool change_status(struct catalog *catalog, uint32_t group, const json_t *changes,
                          struct triage *triage, struct faultline_error *error)
{
    uint32_t resolved_in = add_trimmed(catalog, row_text(changes, "resolved_in"));
    const char *name = row_text(changes, "status");
    if (!name && !resolved_in)
        return true;
    enum group_status status = name ? GROUP_OPEN : GROUP_RESOLVED;
    while (name && status < GROUP_STATUS_COUNT && strcasecmp(name, group_status_names[status]) != 0)
        status++;
    if (status == GROUP_STATUS_COUNT || status == GROUP_REGRESSED)
        return INVALID(error, "status must be open, resolved or ignored");
    if (resolved_in && status != GROUP_RESOLVED)
        return INVALID(error, "resolved_in goes only with the status resolved");
    if (resolved_in &&
        !read_version(catalog, catalog_group(catalog, group)->product, &resolved_in, error))
        return false;
    triage->status = status;
    triage->resolved_in = resolved_in;
    triage->resolved_after = status == GROUP_RESOLVED ? newest_version(catalog, group) : 0;
    triage->regressed_in = 0;
    triage->status_time = (int64_t)clock_read(CLOCK_REALTIME);
    return true;
}

/* Whether `group` is shown under `target`, or under a group that is merged into it. */
static bool leads_to(const struct catalog *catalog, uint32_t group, uint32_t target)
{
    for (uint32_t steps = 0; group != 0 && group != target && steps < catalog->groups.count;
         steps++)
        group = catalog_next_group(catalog, group);
    return group == target;
}

static bool change_merge(struct catalog *catalog, uint32_t group, const char *signature,
                         struct triage *triage, struct faultline_error *error)
{
    uint32_t target = triage->merged_into = signature ? pool_find(&catalog->groups, signature) : 0;
    if (target == 0)
        return true;
    if (target == POOL_ABSENT)
        return INVALID(error, "there is no group %s to merge into", signature);
    if (leads_to(catalog, target, group))
        return INVALID(error, "a group cannot be merged into itself");
    const struct group *shown = catalog_group(catalog, catalog_resolve_group(catalog, target));
    if (shown->is_placeholder || shown->stored_count == 0)
        return INVALID(error, "group %s has no symbolized reports", signature);
    return shown->product == catalog_group(catalog, group)->product ||
           INVALID(error, "only groups of one product can be merged");
}

/* The status and the note belong to the group that is shown, but a merge is undone on the part. */
static uint32_t group_to_change(const struct catalog *catalog, uint32_t group,
                                const json_t *changes)
{
    if (!json_object_get(changes, "merged_into") || row_text(changes, "merged_into"))
        return catalog_resolve_group(catalog, group);
    return group;
}

bool triage_change(struct history *history, struct catalog *catalog, uint32_t group,
                   const json_t *changes, struct faultline_error *error)
{
    group = group_to_change(catalog, group, changes);
    struct group *record = catalog_group(catalog, group);
    struct triage before = record->triage, triage = before;
    if (record->is_placeholder)
        return INVALID(error, "reports that are not symbolized cannot be triaged");
    if (!check_members(changes, error) || !change_status(catalog, group, changes, &triage, error) ||
        (json_object_get(changes, "merged_into") &&
         !change_merge(catalog, group, row_text(changes, "merged_into"), &triage, error)))
        return false;
    if (json_object_get(changes, "note")) {
        triage.note = add_trimmed(catalog, row_text(changes, "note"));
        triage.note_time = (int64_t)clock_read(CLOCK_REALTIME);
    }
    record->triage = triage;
    if (catalog_check(catalog, error) && history_save_group(history, catalog, group, error) &&
        database_commit(&history->database, error))
        return true;
    record->triage = before;
    return false;
}

/* Keeps both notes, unless one contains the other. */
static uint32_t join_notes(struct catalog *catalog, uint32_t first, uint32_t second)
{
    const char *a = catalog_text(catalog, first), *b = catalog_text(catalog, second);
    char *joined;
    if (strstr(b, a))
        return second;
    if (strstr(a, b) || asprintf(&joined, "%s\n\n%s", a, b) < 0)
        return first;
    uint32_t note = pool_add_string(&catalog->texts, joined);
    free(joined);
    return note;
}

/* A report has moved between two groups, so what was decided about one holds for the other. Of two
 * statuses the later wins. */
static void inherit(struct catalog *catalog, uint32_t from, uint32_t to)
{
    struct group *source = catalog_group(catalog, from);
    struct triage *triage = &catalog_group(catalog, to)->triage, own = *triage;
    if (source->triage.status_time > own.status_time)
        *triage = source->triage;
    triage->merged_into = own.merged_into;
    triage->note = own.note;
    triage->note_time = MAX(own.note_time, source->triage.note_time);
    /* A note that was edited after the first move is not added to again. */
    if (source->moved_to != to || source->triage.note_time > own.note_time)
        triage->note = join_notes(catalog, own.note, source->triage.note);

    if (leads_to(catalog, triage->merged_into, from))
        triage->merged_into = 0;
    if (!triage->merged_into && !leads_to(catalog, source->triage.merged_into, to))
        triage->merged_into = source->triage.merged_into;
    source->moved_to = to;
}

static bool is_regression(const struct catalog *catalog, const struct triage *triage,
                          const struct entry *entry)
{
    const struct release *release =
        catalog_release(catalog, catalog_bucket(catalog, entry->bucket)->release);
    if (triage->status != GROUP_RESOLVED)
        return false;
    int64_t resolved_at = triage->status_time / (int64_t)SECOND;
    struct version crashed = catalog_version(catalog, release->product, release->version),
                   newest = catalog_version(catalog, release->product, triage->resolved_after),
                   fix = catalog_version(catalog, release->product, triage->resolved_in);
    if (!triage->resolved_in) /* without versions, only time can tell */
        return release->version || triage->resolved_after ? version_follows(crashed, newest)
                                                          : entry->time > resolved_at;
    /* A commit that has never crashed takes its place at the moment of the decision. */
    if (fix.arrival == POOL_ABSENT)
        fix = (struct version){fix.name, resolved_at, newest.arrival};
    return version_is_same(crashed.name, fix.name) || version_follows(crashed, fix);
}

/* A report that comes from a group with the same decision was known when that was made. */
static bool check_regression(struct history *history, struct catalog *catalog, uint32_t report,
                             uint32_t previous, struct faultline_error *error)
{
    const struct entry *entry = catalog_entry(catalog, report);
    uint32_t shown = catalog_resolve_group(catalog, group_of(catalog, entry));
    struct triage *triage = &catalog_group(catalog, shown)->triage;
    const struct triage *earlier = &catalog_group(catalog, previous)->triage;
    if (!is_regression(catalog, triage, entry) ||
        (previous && (earlier->status_time == triage->status_time ||
                      leads_to(catalog, earlier->merged_into, shown))))
        return true;
    triage->status = GROUP_REGRESSED;
    triage->regressed_in =
        catalog_release(catalog, catalog_bucket(catalog, entry->bucket)->release)->version;
    return history_save_group(history, catalog, shown, error) &&
           history_add_event(history, catalog, "regressed", report, error);
}

bool triage_note_report(struct history *history, struct catalog *catalog, uint32_t report,
                        int64_t arrived, struct faultline_error *error)
{
    const char *id = pool_string(&catalog->reports, report);
    uint32_t group = group_of(catalog, catalog_entry(catalog, report)), previous;
    if (!history_find_member(history, catalog, id, &previous, error))
        return false;
    bool is_recorded = catalog_group(catalog, group)->is_recorded;
    if (previous == group)
        return is_recorded || history_save_group(history, catalog, group, error);
    if (previous)
        inherit(catalog, previous, group);
    bool is_news = !previous && !is_recorded && arrived >= history->created;
    return history_set_member(history, id, pool_string(&catalog->groups, group), error) &&
           (!previous || history_save_group(history, catalog, previous, error)) &&
           ((!previous && is_recorded) || history_save_group(history, catalog, group, error)) &&
           (!is_news || history_add_event(history, catalog, "new", report, error)) &&
           check_regression(history, catalog, report, previous, error);
}

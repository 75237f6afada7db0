#include "collector/query/filter.h"

#include "base/macros.h"
#include "collector/analyzer/summary.h"

#include <ctype.h>

enum { WEEK = 7 * FILTER_DAY, TIMELINE_LIMIT = 600 };
enum { SHORTEST_ID_ALONE = 4, SHORTEST_ID_IN_TEXT = 8 };

/* Days and weeks are those of the calendar, in UTC. Shorter steps end exactly now. */
struct timeline timeline_of_days(int64_t days, int64_t now)
{
    int64_t step = days <= 2     ? FILTER_HOUR
                   : days <= 14  ? 6 * FILTER_HOUR
                   : days <= 120 ? FILTER_DAY
                                 : WEEK;
    step *= 1 + days * FILTER_DAY / step / TIMELINE_LIMIT;
    int64_t length = (days * FILTER_DAY + step - 1) / step;
    int64_t end = step < FILTER_DAY ? now + 1 : (now / FILTER_DAY + 1) * FILTER_DAY;
    return (struct timeline){end - length * step, step, (size_t)length};
}

/* Ids are pasted with what stood around them: "Saved as 69430086", "CrashID=...", a file's path or
 * a UUID's dashes. Returns the longest word of hex digits and dashes, without the dashes. */
static const char *find_id(const char *search, struct arena *arena)
{
    const char *best = NULL;
    size_t best_length = 0;
    for (const char *at = search; *at; at++) {
        if (!isxdigit((unsigned char)*at) || (at > search && isalnum((unsigned char)at[-1])))
            continue;
        size_t length = strspn(at, "0123456789abcdefABCDEF-");
        if (length > best_length && !isalnum((unsigned char)at[length])) {
            best = at;
            best_length = length;
        }
        at += length - 1;
    }
    char *id = best ? arena_copy(arena, best, best_length) : NULL;
    if (!id)
        return NULL;
    size_t digits = 0;
    for (size_t i = 0; i < best_length; i++)
        if (best[i] != '-')
            id[digits++] = (char)tolower((unsigned char)best[i]);
    id[digits] = '\0';
    return digits >= (best_length == strlen(search) ? SHORTEST_ID_ALONE : SHORTEST_ID_IN_TEXT)
               ? id
               : NULL;
}

/* Returns, for each list, whether it holds one of the marked texts. The lists lie end to end, and
 * are read as one. */
static bool *mark_lists(const struct catalog *catalog, const bool *texts, struct arena *arena)
{
    const struct pool *pool = &catalog->lists;
    uint32_t text_count = catalog->texts.count; /* some lists hold modules, which may be more */
    bool *lists = ARENA_ARRAY(arena, bool, pool->count);
    if (!lists || !memchr(texts, true, text_count))
        return lists;
    const uint32_t *end = pool_list(pool, pool->count);
    uint32_t list = 0;
    for (const uint32_t *text = pool_list(pool, 1); text < end; text++) {
        if (*text >= text_count || !texts[*text])
            continue;
        while (pool_list(pool, list + 1) <= text)
            list++;
        lists[list] = true;
        text = pool_list(pool, list + 1) - 1;
    }
    return lists;
}

static void find_groups(struct matcher *matcher, const bool *texts, struct arena *arena)
{
    const struct catalog *catalog = matcher->catalog;
    bool *groups = ARENA_ARRAY(arena, bool, catalog->groups.count);
    for (uint32_t i = 1; groups && i < catalog->groups.count; i++) {
        const struct group *group = catalog_group(catalog, i);
        groups[matcher->shown_groups[i]] |=
            (group->stored_count > 0 && (texts[group->title] || texts[group->triage.note])) ||
            (matcher->id &&
             strncmp(pool_string(&catalog->groups, i), matcher->id, matcher->id_length) == 0);
    }
    for (uint32_t i = 1; groups && i < catalog->buckets.count; i++)
        matcher->buckets[i].is_found = groups[matcher->buckets[i].group];
}

static void prepare_search(struct matcher *matcher, const char *search, struct arena *arena)
{
    const struct catalog *catalog = matcher->catalog;
    search += strspn(search, " \t\r\n");
    size_t length = strlen(search);
    while (length > 0 && isspace((unsigned char)search[length - 1]))
        length--;
    char *text = arena_copy(arena, search, length);
    bool *texts = ARENA_ARRAY(arena, bool, catalog->texts.count);
    matcher->found_stacks = ARENA_ARRAY(arena, bool, catalog->stacks.count);
    if (length == 0 || arena->exhausted)
        return;
    matcher->id = find_id(text, arena);
    matcher->id_length = matcher->id ? strlen(matcher->id) : 0;
    pool_search(&catalog->texts, text, texts);
    matcher->found_lists = mark_lists(catalog, texts, arena);
    for (uint32_t i = 1; matcher->found_lists && i < catalog->stacks.count; i++)
        matcher->found_stacks[i] = matcher->found_lists[catalog_stack(catalog, i)->terms];
    find_groups(matcher, texts, arena);
}

static void prepare_annotation(struct matcher *matcher, const char *annotation, struct arena *arena)
{
    char term[SUMMARY_TERM_SIZE];
    struct text text = TEXT_IN(term);
    text_append_string(&text, SUMMARY_ANNOTATION_MARK);
    summary_append(&text, annotation, SUMMARY_TERM_LENGTH);
    uint32_t number = pool_find(&matcher->catalog->texts, term);
    bool *texts = ARENA_ARRAY(arena, bool, matcher->catalog->texts.count);
    if (!texts)
        return;
    if (number != POOL_ABSENT)
        texts[number] = true;
    matcher->annotated_lists = mark_lists(matcher->catalog, texts, arena);
}

static void select_buckets(struct matcher *matcher, const struct filter *filter)
{
    const struct catalog *catalog = matcher->catalog;
    uint32_t product = filter->product ? pool_find(&catalog->texts, filter->product) : 0;
    uint32_t version = filter->version ? pool_find(&catalog->texts, filter->version) : 0;
    uint32_t group = filter->signature ? pool_find(&catalog->groups, filter->signature) : 0;
    if (group != POOL_ABSENT)
        group = matcher->shown_groups[group];
    for (uint32_t i = 1; i < catalog->buckets.count; i++) {
        const struct release *release =
            catalog_release(catalog, catalog_bucket(catalog, i)->release);
        uint32_t shown = matcher->shown_groups[catalog_bucket(catalog, i)->group];
        matcher->buckets[i] = (struct bucket_match){
            .group = shown,
            .is_selected = (!filter->signature || shown == group) &&
                           (!filter->product || release->product == product),
            .is_of_version = !filter->version || release->version == version,
        };
    }
}

bool matcher_init(struct matcher *matcher, const struct catalog *catalog,
                  const struct filter *filter, struct arena *arena)
{
    *matcher = (struct matcher){
        .catalog = catalog,
        .shown_groups = ARENA_ARRAY(arena, uint32_t, catalog->groups.count),
        .buckets = ARENA_ARRAY(arena, struct bucket_match, catalog->buckets.count),
        .call_path_key = filter->call_path ? pool_find(&catalog->texts, filter->call_path) : 0,
        .since = filter->days > 0 ? timeline_of_days(filter->days, filter->now).start : 0,
    };
    if (arena->exhausted)
        return false;
    for (uint32_t i = 1; i < catalog->groups.count; i++)
        matcher->shown_groups[i] = catalog_resolve_group(catalog, i);
    select_buckets(matcher, filter);
    if (filter->search)
        prepare_search(matcher, filter->search, arena);
    if (filter->annotation)
        prepare_annotation(matcher, filter->annotation, arena);
    return !arena->exhausted;
}

#include "collector/query/filter.h"

#include "base/macros.h"
#include "collector/analyzer/summary.h"

#include <ctype.h>

#define SPACES " \t\r\n"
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

/* Returns, for each list, the marks of all its texts together. */
static uint8_t *mark_lists(const struct catalog *catalog, const uint8_t *texts, struct arena *arena)
{
    const struct pool *pool = &catalog->lists;
    uint32_t text_count = catalog->texts.count; /* some lists hold modules, which may be more */
    uint8_t *lists = ARENA_ARRAY(arena, uint8_t, pool->count);
    for (uint32_t i = 1; lists && i < pool->count; i++) {
        uint8_t marks = 0;
        for (const uint32_t *text = pool_list(pool, i); *text; text++)
            marks |= *text < text_count ? texts[*text] : 0;
        lists[i] = marks;
    }
    return lists;
}

static void find_groups(struct matcher *matcher, const uint8_t *texts, struct arena *arena)
{
    const struct catalog *catalog = matcher->catalog;
    uint8_t *groups = ARENA_ARRAY(arena, uint8_t, catalog->groups.count);
    for (uint32_t i = 1; groups && i < catalog->groups.count; i++) {
        const struct group *group = catalog_group(catalog, i);
        uint8_t *words = &groups[matcher->shown_groups[i]];
        if (group->stored_count > 0)
            *words |= texts[group->title] | texts[group->triage.note];
        if (matcher->id &&
            strncmp(pool_string(&catalog->groups, i), matcher->id, matcher->id_length) == 0)
            *words = matcher->all_words;
    }
    for (uint32_t i = 1; groups && i < catalog->buckets.count; i++)
        matcher->buckets[i].words = groups[matcher->buckets[i].group];
}

/* Cuts a trimmed text into words. What stands in double quotes is one word, and so is all that is
 * left at the limit, which only a pasted message reaches. */
static size_t split_words(char *text, char *words[POOL_WORD_LIMIT])
{
    size_t count = 0;
    while (*text && count < POOL_WORD_LIMIT - 1) {
        char *quote = *text == '"' ? strchr(text + 1, '"') : NULL;
        char *end = quote ? quote : text + strcspn(text, SPACES);
        char *word = quote ? text + 1 : text;
        text = *end ? end + 1 + strspn(end + 1, SPACES) : end;
        *end = '\0';
        if (*word)
            words[count++] = word;
    }
    if (*text)
        words[count++] = text;
    return count;
}

static void prepare_search(struct matcher *matcher, const char *search, struct arena *arena)
{
    const struct catalog *catalog = matcher->catalog;
    search += strspn(search, SPACES);
    size_t length = strlen(search);
    while (length > 0 && isspace((unsigned char)search[length - 1]))
        length--;
    char *text = arena_copy(arena, search, length), *words[POOL_WORD_LIMIT];
    uint8_t *texts = ARENA_ARRAY(arena, uint8_t, catalog->texts.count);
    matcher->stack_words = ARENA_ARRAY(arena, uint8_t, catalog->stacks.count);
    if (length == 0 || arena->exhausted)
        return;
    matcher->id = find_id(text, arena);
    matcher->id_length = matcher->id ? strlen(matcher->id) : 0;
    size_t count = split_words(text, words);
    matcher->all_words = (uint8_t)((1U << count) - 1);
    pool_search(&catalog->texts, words, count, texts);
    matcher->list_words = mark_lists(catalog, texts, arena);
    for (uint32_t i = 1; matcher->list_words && i < catalog->stacks.count; i++)
        matcher->stack_words[i] = matcher->list_words[catalog_stack(catalog, i)->terms];
    find_groups(matcher, texts, arena);
}

static void prepare_annotation(struct matcher *matcher, const char *annotation, struct arena *arena)
{
    char term[SUMMARY_TERM_SIZE];
    struct text text = TEXT_IN(term);
    text_append_string(&text, SUMMARY_ANNOTATION_MARK);
    summary_append(&text, annotation, SUMMARY_TERM_LENGTH);
    uint32_t number = pool_find(&matcher->catalog->texts, term);
    uint8_t *texts = ARENA_ARRAY(arena, uint8_t, matcher->catalog->texts.count);
    if (!texts)
        return;
    if (number != POOL_ABSENT)
        texts[number] = 1;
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

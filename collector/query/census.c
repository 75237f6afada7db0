#include "collector/query/census.h"

#include "base/macros.h"

/* A group is rising if its last day has this many reports, and this many times its daily mean. */
enum { RISING_MINIMUM = 5, RISING_FACTOR = 3, WEEK_DAYS = 7 };

/* 0 stands for no time yet. */
static uint32_t earlier(uint32_t a, uint32_t b)
{
    return MIN(a - 1, b - 1) + 1;
}

static void count_entries(struct census *census, const struct pool *pool, bool are_dropped)
{
    int64_t yesterday = census->filter->now - FILTER_DAY,
            last_week = yesterday - WEEK_DAYS * FILTER_DAY;
    const struct entry *entries = pool->records;
    for (uint32_t i = 1; i < pool->count; i++) {
        const struct entry *entry = &entries[i];
        struct counts *counts = &census->buckets[entry->bucket];
        counts->total += entry->count;
        counts->dropped += are_dropped ? entry->count : 0;
        counts->first_seen = earlier(counts->first_seen, entry->time);
        counts->last_seen = MAX(counts->last_seen, entry->time);
        counts->last_day += entry->time > yesterday ? entry->count : 0;
        counts->week_before +=
            entry->time > last_week && entry->time <= yesterday ? entry->count : 0;
        if (matcher_accepts(&census->matcher, entry, are_dropped ? 0 : i)) {
            counts->matched += entry->count;
            counts->first_match = earlier(counts->first_match, entry->time);
            counts->last_match = MAX(counts->last_match, entry->time);
        }
    }
}

void counts_add(struct counts *sum, const struct counts *part, bool with_matches)
{
    sum->total += part->total;
    sum->dropped += part->dropped;
    sum->first_seen = earlier(sum->first_seen, part->first_seen);
    sum->last_seen = MAX(sum->last_seen, part->last_seen);
    sum->last_day += part->last_day;
    sum->week_before += part->week_before;
    if (with_matches) {
        sum->matched += part->matched;
        sum->first_match = earlier(sum->first_match, part->first_match);
        sum->last_match = MAX(sum->last_match, part->last_match);
    }
}

static uint32_t rank_of(const struct census *census, uint32_t release)
{
    return catalog_release(census->catalog, release)->rank;
}

/* Once a group's stored reports are all removed, its dropped repeats no longer count either. */
static void count_groups(struct census *census)
{
    const struct catalog *catalog = census->catalog;
    for (uint32_t i = 1; i < catalog->buckets.count; i++) {
        const struct bucket_match *match = &census->matcher.buckets[i];
        struct group_counts *group = &census->groups[match->group];
        uint32_t release = catalog_bucket(catalog, i)->release;
        if (census->buckets[i].total == 0)
            continue;
        counts_add(&group->counts, &census->buckets[i], match->is_of_version);
        if (!group->first_release ||
            rank_of(census, release) < rank_of(census, group->first_release))
            group->first_release = release;
    }
    for (uint32_t i = 1; i < catalog->buckets.count; i++) {
        struct counts *group = &census->groups[census->matcher.buckets[i].group].counts;
        if (group->total == group->dropped)
            *group = (struct counts){0};
        else
            census->release_totals[catalog_bucket(catalog, i)->release] += census->buckets[i].total;
    }
}

/* Marks the releases in which a group can be new: the filter's, or else each product's newest. */
static bool *find_current_releases(struct census *census)
{
    const struct catalog *catalog = census->catalog;
    const char *version = census->filter->version;
    uint32_t count = catalog->releases.count, product = POOL_ABSENT;
    bool *is_current = ARENA_ARRAY(&census->arena, bool, count);
    uint32_t *by_rank = ARENA_ARRAY(&census->arena, uint32_t, count + 1);
    if (!is_current || !by_rank)
        return NULL;
    for (uint32_t i = 0; i < count; i++)
        by_rank[rank_of(census, i)] = i;
    for (uint32_t rank = count; rank > 0; rank--) {
        const struct release *release = catalog_release(catalog, by_rank[rank]);
        if (census->release_totals[by_rank[rank]] == 0 || release->version == 0)
            continue;
        is_current[by_rank[rank]] =
            version ? strcmp(catalog_text(catalog, release->version), version) == 0
                    : release->product != product;
        product = release->product;
    }
    return is_current;
}

static bool has_status(const struct filter *filter, const struct group *group)
{
    return !filter->statuses || filter->statuses & 1U << group->triage.status;
}

static void select_groups(struct census *census, const bool *is_current)
{
    const struct filter *filter = census->filter;
    for (uint32_t i = 1; i < census->catalog->groups.count; i++) {
        struct group_counts *group = &census->groups[i];
        const struct counts *counts = &group->counts;
        const struct group *record = catalog_group(census->catalog, i);
        group->is_new = !record->is_placeholder && is_current[group->first_release];
        group->is_rising =
            !record->is_placeholder && counts->last_day >= RISING_MINIMUM &&
            (uint64_t)counts->last_day * WEEK_DAYS >= (uint64_t)counts->week_before * RISING_FACTOR;
        if (counts->matched == 0 || (filter->trend == TREND_NEW && !group->is_new) ||
            (filter->trend == TREND_RISING && !group->is_rising))
            continue;
        census->status_counts[record->triage.status]++;
        group->is_listed = has_status(filter, record);
    }
}

static bool begin(struct census *census, const struct catalog *catalog, const struct filter *filter)
{
    *census = (struct census){catalog, filter, {.supplier = &arena_heap}};
    census->groups = ARENA_ARRAY(&census->arena, struct group_counts, catalog->groups.count);
    return matcher_init(&census->matcher, catalog, filter, &census->arena);
}

bool census_take(struct census *census, struct catalog *catalog, const struct filter *filter)
{
    if (!begin(census, catalog, filter))
        return false;
    census->buckets = ARENA_ARRAY(&census->arena, struct counts, catalog->buckets.count);
    census->release_totals = ARENA_ARRAY(&census->arena, uint32_t, catalog->releases.count);
    if (census->arena.exhausted || !catalog_rank_releases(catalog))
        return false;
    count_entries(census, &catalog->reports, false);
    count_entries(census, &catalog->dropped, true);
    count_groups(census);
    const bool *is_current = find_current_releases(census);
    if (is_current)
        select_groups(census, is_current);
    return is_current != NULL;
}

bool census_select(struct census *census, struct catalog *catalog, const struct filter *filter)
{
    if (filter->trend != TREND_ANY)
        return census_take(census, catalog, filter);
    if (!begin(census, catalog, filter))
        return false;
    for (uint32_t i = 1; i < catalog->groups.count; i++)
        census->groups[i].is_listed = has_status(filter, catalog_group(catalog, i));
    return true;
}

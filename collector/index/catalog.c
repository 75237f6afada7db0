#include "collector/index/catalog.h"

#include "base/macros.h"
#include "base/sort.h"
#include "base/text.h"
#include "collector/analyzer/summary.h"
#include "collector/index/database.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { HOUR = 3600, REDIRECT_LIMIT = 64 };
#define RELEASE_KEY_SIZE (2 * SUMMARY_LABEL_SIZE)

const char *const group_status_names[GROUP_STATUS_COUNT] = {"open", "regressed", "resolved",
                                                            "ignored"};

static const struct {
    size_t offset, record_size;
} pools[] = {
    {offsetof(struct catalog, texts)},
    {offsetof(struct catalog, lists)},
    {offsetof(struct catalog, reports), sizeof(struct entry)},
    {offsetof(struct catalog, dropped), sizeof(struct entry)},
    {offsetof(struct catalog, stacks), sizeof(struct crash_stack)},
    {offsetof(struct catalog, groups), sizeof(struct group)},
    {offsetof(struct catalog, releases), sizeof(struct release)},
    {offsetof(struct catalog, buckets), sizeof(struct bucket)},
    {offsetof(struct catalog, modules), sizeof(struct module)},
};

static struct pool *pool_at(struct catalog *catalog, size_t i)
{
    return (void *)((char *)catalog + pools[i].offset);
}

bool catalog_init(struct catalog *catalog, struct faultline_error *error)
{
    *catalog = (struct catalog){0};
    for (size_t i = 0; i < COUNT(pools); i++)
        if (!pool_init(pool_at(catalog, i), pools[i].record_size,
                       pool_at(catalog, i) == &catalog->texts))
            return error_out_of_memory(error);
    return true;
}

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < COUNT(pools); i++)
        pool_release(pool_at(catalog, i));
}

bool catalog_check(struct catalog *catalog, struct faultline_error *error)
{
    bool exhausted = false;
    for (size_t i = 0; i < COUNT(pools); i++) {
        exhausted |= pool_at(catalog, i)->exhausted;
        pool_at(catalog, i)->exhausted = false;
    }
    return !exhausted || error_out_of_memory(error);
}

static uint32_t add_terms(struct catalog *catalog, const char *lines)
{
    uint32_t terms[SUMMARY_TERM_LIMIT];
    size_t count = 0;
    while (lines && *lines && count < COUNT(terms)) {
        size_t length = strcspn(lines, "\n");
        terms[count] = pool_add(&catalog->texts, lines, length);
        count += terms[count] != 0;
        lines += length + (lines[length] == '\n');
    }
    return pool_add(&catalog->lists, terms, count * sizeof *terms);
}

static uint32_t add_modules(struct catalog *catalog, const json_t *modules, bool only_missing)
{
    uint32_t numbers[SUMMARY_MODULE_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < MIN(json_array_size(modules), COUNT(numbers)); i++) {
        const json_t *module = json_array_get(modules, i);
        uint32_t number = pool_add_string(&catalog->modules, row_text(module, "build_id"));
        catalog_module(catalog, number)->name =
            pool_add_string(&catalog->texts, row_text(module, "name"));
        if (number && (!only_missing || json_is_true(json_object_get(module, "missing"))))
            numbers[count++] = number;
    }
    return pool_add(&catalog->lists, numbers, count * sizeof *numbers);
}

uint32_t catalog_add_stack(struct catalog *catalog, const char *hash, const json_t *stack)
{
    uint32_t number = pool_add_string(&catalog->stacks, hash);
    if (number == 0 || catalog_stack(catalog, number)->group != 0)
        return number;
    *catalog_stack(catalog, number) = (struct crash_stack){
        .group = pool_add_string(&catalog->groups, row_text(stack, "signature")),
        .title = pool_add_string(&catalog->texts, row_text(stack, "title")),
        .call_path = pool_add_string(&catalog->texts, row_text(stack, "call_path")),
        .call_path_key = pool_add_string(&catalog->texts, row_text(stack, "call_path_key")),
        .terms = add_terms(catalog, row_text(stack, "terms")),
        .modules = add_modules(catalog, json_object_get(stack, "modules"), false),
        .missing_modules = add_modules(catalog, json_object_get(stack, "modules"), true),
        .is_named = json_is_true(json_object_get(stack, "is_named")),
    };
    return number;
}

/* Each product has one group for its new reports, and one for those that failed. */
static uint32_t add_placeholder(struct catalog *catalog, const char *product,
                                enum entry_state state)
{
    const char *title = state == ENTRY_NEW ? "Waiting to be symbolized" : "Could not be symbolized";
    char signature[24];
    uint64_t hash = text_hash(TEXT_HASH_START, product, strlen(product) + 1);
    text_print(signature, sizeof signature, "%016" PRIx64, text_hash(hash, title, strlen(title)));
    uint32_t number = pool_add_string(&catalog->stacks, signature);
    struct crash_stack stack = {pool_add_string(&catalog->groups, signature),
                                pool_add_string(&catalog->texts, title)};
    catalog_group(catalog, stack.group)->is_placeholder = true;
    *catalog_stack(catalog, number) = stack;
    return number;
}

static void release_key(char key[RELEASE_KEY_SIZE], const char *product, const char *version)
{
    text_print(key, RELEASE_KEY_SIZE, "%s\n%s", product, version);
}

uint32_t catalog_add_bucket(struct catalog *catalog, uint32_t group, const char *product,
                            const char *version)
{
    char key[RELEASE_KEY_SIZE];
    release_key(key, product, version);
    struct bucket bucket = {group, pool_add_string(&catalog->releases, key)};
    struct release *release = catalog_release(catalog, bucket.release);
    if (release->first_seen == 0) {
        /* From the key, since the arguments may lie in the texts, which adding moves. */
        size_t length = strcspn(key, "\n");
        release->product = pool_add(&catalog->texts, key, length);
        release->version = pool_add_string(&catalog->texts, key + length + (key[length] != '\0'));
        release->first_seen = UINT32_MAX;
    }
    uint32_t number = pool_add(&catalog->buckets, &bucket, sizeof bucket);
    *catalog_bucket(catalog, number) = bucket;
    return number;
}

uint32_t catalog_find_report(const struct catalog *catalog, const char *id)
{
    uint32_t number = pool_find(&catalog->reports, id);
    return number != POOL_ABSENT && catalog_entry(catalog, number)->count > 0 ? number : 0;
}

void catalog_remove_report(struct catalog *catalog, uint32_t number)
{
    struct entry *entry = catalog_entry(catalog, number);
    catalog_group(catalog, catalog_bucket(catalog, entry->bucket)->group)->stored_count -=
        entry->count;
    catalog->stored_count -= entry->count;
    catalog->stored_size -= entry->size;
    catalog->waiting_count -= entry->is_waiting;
    *entry = (struct entry){0};
}

static void count_entry(struct catalog *catalog, const struct entry *entry)
{
    const struct bucket *bucket = catalog_bucket(catalog, entry->bucket);
    struct release *release = catalog_release(catalog, bucket->release);
    struct group *group = catalog_group(catalog, bucket->group);
    if (entry->time < release->first_seen) {
        release->first_seen = entry->time;
        catalog->releases_are_ranked = false;
    }
    group->title = catalog_stack(catalog, entry->stack)->title;
    group->product = release->product;
    group->stored_count++;
    catalog->stored_count++;
    catalog->stored_size += entry->size;
    catalog->waiting_count += entry->is_waiting;
}

uint32_t catalog_put_report(struct catalog *catalog, const struct report_row *row)
{
    char product[SUMMARY_LABEL_SIZE], version[SUMMARY_LABEL_SIZE];
    text_print(product, sizeof product, "%s", row->product);
    text_print(version, sizeof version, "%s", row->version);
    const char *name = text_base_name(row->path);
    const char *suffix = name + strnlen(name, strlen(row->id));
    uint32_t number = catalog_find_report(catalog, row->id);
    if (number == 0 && (number = pool_add_string(&catalog->reports, row->id)) == 0)
        return 0;
    uint32_t stack =
        row->state == ENTRY_ANALYZED ? row->stack : add_placeholder(catalog, product, row->state);
    struct entry entry = {
        .time = (uint32_t)MIN(MAX(row->time, 1), UINT32_MAX - 1),
        .count = 1,
        .bucket =
            catalog_add_bucket(catalog, catalog_stack(catalog, stack)->group, product, version),
        .stack = stack,
        .terms = add_terms(catalog, row->terms),
        .folder = pool_add(&catalog->texts, row->path, (size_t)(name - row->path)),
        .suffix = pool_add_string(&catalog->texts, suffix),
        .state = (uint8_t)row->state,
        .is_waiting = row->is_waiting,
        .size = row->size,
        .analyzed_at = row->analyzed_at,
    };
    catalog_remove_report(catalog, number);
    *catalog_entry(catalog, number) = entry;
    count_entry(catalog, &entry);
    return number;
}

void catalog_mark_waiting(struct catalog *catalog, uint32_t number)
{
    struct entry *entry = catalog_entry(catalog, number);
    if (entry->count > 0 && !entry->is_waiting) {
        entry->is_waiting = true;
        catalog->waiting_count++;
    }
}

struct report_row catalog_get_report(const struct catalog *catalog, uint32_t number,
                                     char path[PATH_MAX])
{
    const struct entry *entry = catalog_entry(catalog, number);
    const struct release *release =
        catalog_release(catalog, catalog_bucket(catalog, entry->bucket)->release);
    const char *id = pool_string(&catalog->reports, number);
    text_print(path, PATH_MAX, "%s%s%s", catalog_text(catalog, entry->folder), id,
               catalog_text(catalog, entry->suffix));
    return (struct report_row){
        .id = id,
        .path = path,
        .product = catalog_text(catalog, release->product),
        .version = catalog_text(catalog, release->version),
        .time = entry->time,
        .size = entry->size,
        .analyzed_at = entry->analyzed_at,
        .state = entry->state,
        .stack = entry->stack,
        .is_waiting = entry->is_waiting,
    };
}

void catalog_add_dropped(struct catalog *catalog, uint32_t bucket, uint32_t time, uint32_t count)
{
    uint32_t key[] = {bucket, time / HOUR};
    uint32_t number = pool_add(&catalog->dropped, key, sizeof key);
    struct entry *entry = (struct entry *)catalog->dropped.records + number;
    if (entry->count == 0)
        *entry = (struct entry){time, .bucket = bucket, .state = ENTRY_DROPPED};
    entry->count += count;
}

uint32_t catalog_next_group(const struct catalog *catalog, uint32_t group)
{
    const struct group *record = catalog_group(catalog, group);
    return record->stored_count == 0 && record->moved_to ? record->moved_to
                                                         : record->triage.merged_into;
}

/* Groups that moved back and forth can form a circle. Its last group with reports then ends it. */
uint32_t catalog_resolve_group(const struct catalog *catalog, uint32_t group)
{
    uint32_t last_stored = group;
    for (int i = 0; i < REDIRECT_LIMIT; i++) {
        uint32_t next = catalog_next_group(catalog, group);
        if (next == 0)
            return group;
        if (catalog_group(catalog, group)->stored_count > 0)
            last_stored = group;
        group = next;
    }
    return last_stored;
}

struct version catalog_version(const struct catalog *catalog, uint32_t product, uint32_t version)
{
    char key[RELEASE_KEY_SIZE];
    release_key(key, catalog_text(catalog, product), catalog_text(catalog, version));
    uint32_t release = pool_find(&catalog->releases, key);
    uint32_t first_seen =
        release == POOL_ABSENT ? UINT32_MAX : catalog_release(catalog, release)->first_seen;
    return (struct version){catalog_text(catalog, version), first_seen, release};
}

static int compare_releases(const void *a, const void *b, void *context)
{
    const struct catalog *catalog = context;
    const struct release *first = catalog_release(catalog, *(const uint32_t *)a);
    const struct release *second = catalog_release(catalog, *(const uint32_t *)b);
    if (first->product != second->product)
        return strcmp(catalog_text(catalog, first->product),
                      catalog_text(catalog, second->product));
    int order = version_compare((struct version){catalog_text(catalog, first->version),
                                                 first->first_seen, *(const uint32_t *)a},
                                (struct version){catalog_text(catalog, second->version),
                                                 second->first_seen, *(const uint32_t *)b});
    return order ? order : SORT_ORDER(first->first_seen, second->first_seen);
}

bool catalog_rank_releases(struct catalog *catalog)
{
    uint32_t count = catalog->releases.count;
    if (catalog->releases_are_ranked && catalog_release(catalog, count - 1)->rank != 0)
        return true;
    uint32_t *order = calloc(count, sizeof *order);
    if (!order)
        return false;
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_releases, catalog);
    for (uint32_t i = 0; i < count; i++)
        catalog_release(catalog, order[i])->rank = i + 1;
    free(order);
    return catalog->releases_are_ranked = true;
}

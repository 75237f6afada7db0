#include "symbolizer/find/catalog.h"

#include "base/sort.h"
#include "symbolizer/elf/elf_file.h"

#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

static int compare_folders(const void *a, const void *b)
{
    return memcmp(a, b, 2 * sizeof(uint64_t));
}

/* fts notices loops, but not the many ways that links can lead to one folder. */
static bool is_first_visit(struct arena *arena, void **visited, const struct stat *status)
{
    const uint64_t identity[] = {status->st_dev, status->st_ino};
    char *key = arena_copy(arena, identity, sizeof identity);
    char **found = key ? tsearch(key, visited, compare_folders) : NULL;
    return found && *found == key;
}

static void keep_key(void *key)
{
    (void)key;
}

static void add_file(struct catalog *catalog, const FTSENT *file)
{
    const char *path = arena_copy(catalog->arena, file->fts_path, strlen(file->fts_path));
    struct catalog_entry *entry =
        path ? ARENA_APPEND(catalog->arena, catalog->entries, catalog->count) : NULL;
    if (entry)
        *entry = (struct catalog_entry){.path = path, .name = text_base_name(path)};
}

static void list_tree(struct catalog *catalog, const char *path, void **visited)
{
    char *roots[] = {(char *)(uintptr_t)path, NULL};
    FTS *tree = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return;
    for (FTSENT *node; (node = fts_read(tree));) {
        if (node->fts_info == FTS_F && node->fts_statp->st_size >= (off_t)sizeof(Elf32_Ehdr))
            add_file(catalog, node);
        if (node->fts_info == FTS_D && !is_first_visit(catalog->arena, visited, node->fts_statp))
            fts_set(tree, node, FTS_SKIP);
    }
    fts_close(tree);
}

static int compare_entries(const void *a, const void *b)
{
    const struct catalog_entry *first = a, *second = b;
    int order = strcmp(first->name, second->name);
    return order != 0 ? order : strcmp(first->path, second->path);
}

void catalog_list(struct catalog *catalog, const char *const *paths, size_t path_count)
{
    void *visited = NULL;
    for (size_t i = 0; i < path_count; i++)
        list_tree(catalog, paths[i], &visited);
    tdestroy(visited, keep_key);
    if (catalog->count > 0)
        qsort(catalog->entries, catalog->count, sizeof *catalog->entries, compare_entries);
}

static int compare_with_name(const void *entry, const void *name)
{
    return strcmp(((const struct catalog_entry *)entry)->name, name);
}

const char *catalog_next_named(const struct catalog *catalog, const char *name, size_t *cursor)
{
    size_t at = *cursor > 0 ? *cursor
                            : sort_search(catalog->entries, catalog->count,
                                          sizeof *catalog->entries, name, compare_with_name);
    *cursor = at + 1;
    bool matches = at < catalog->count && strcmp(catalog->entries[at].name, name) == 0;
    return matches ? catalog->entries[at].path : NULL;
}

static const char *read_build_id(struct arena *arena, const char *path)
{
    char magic[SELFMAG + 1];
    bool is_elf = file_read_start(path, magic, sizeof magic) > 0 && strcmp(magic, ELFMAG) == 0;
    struct elf_file *file = is_elf ? elf_file_open(path, NULL) : NULL;
    const char *hex = file && (file->header.e_phnum > 0 || build_id_is_known(&file->build_id))
                          ? arena_copy(arena, file->build_id.hex, strlen(file->build_id.hex))
                          : NULL;
    elf_file_close(file);
    return hex ? hex : "not a module";
}

const char *catalog_next_with_id(struct catalog *catalog, const struct build_id *id, size_t *cursor)
{
    while (*cursor < catalog->count) {
        struct catalog_entry *entry = &catalog->entries[(*cursor)++];
        if (!entry->build_id)
            entry->build_id = read_build_id(catalog->arena, entry->path);
        if (strcmp(entry->build_id, id->hex) == 0)
            return entry->path;
    }
    return NULL;
}

/* Learning a folder's reports and their states from file names alone. Async-signal-safe. */
#include "store/store.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/macros.h"
#include "report/summary.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ABANDONED_AFTER_SECONDS = 3600 };

struct companion {
    const char *id;
    enum store_companion kind;
};

struct folder {
    const char *path;
    int fd;
    struct store_scan *scan;
    size_t first_entry;
    struct companion *companions;
    size_t companion_count;
};

static char *path_in_folder(const struct folder *folder, const char *name)
{
    size_t length = strlen(folder->path), size = strlen(name) + 1;
    char *path = arena_allocate(&folder->scan->arena, length + 1 + size, 1);
    if (path) {
        memcpy(path, folder->path, length);
        path[length] = '/';
        memcpy(path + length + 1, name, size);
    }
    return path;
}

static bool is_committed(const struct folder *folder, const char *name)
{
    struct report_summary summary;
    int fd = openat(folder->fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool committed = fd >= 0 && report_summary_read(fd, &summary);
    if (fd >= 0)
        close(fd);
    return committed;
}

static void remove_if_abandoned(const struct folder *folder, const char *name)
{
    struct stat status;
    if (fstatat(folder->fd, name, &status, 0) == 0 &&
        (uint64_t)status.st_mtime + ABANDONED_AFTER_SECONDS < clock_read(CLOCK_REALTIME) / SECOND &&
        name[strspn(name, "0123456789abcdef-")] == '.')
        unlinkat(folder->fd, name, 0);
}

static void add_dump(struct folder *folder, const char *name)
{
    struct store_scan *scan = folder->scan;
    struct arena *arena = &scan->arena;
    size_t id_length = store_id_length(name);
    if (id_length == 0 || (text_ends_with(name, STORE_RUN_SUFFIX) && !is_committed(folder, name)))
        return;
    struct store_entry entry = {arena_copy(arena, name, id_length), path_in_folder(folder, name)};
    if (entry.id && entry.path && ARENA_APPEND(arena, scan->entries, scan->count))
        scan->entries[scan->count - 1] = entry;
}

static void add_companion(struct folder *folder, const char *name, const char *suffix)
{
    struct arena *arena = &folder->scan->arena;
    enum store_companion kind = 0;
    while (strcmp(suffix, store_companion_suffixes[kind]) != 0)
        if (++kind == COMPANION_COUNT)
            return;
    char *id = arena_copy(arena, name, (size_t)(suffix - name));
    if (id && ARENA_APPEND(arena, folder->companions, folder->companion_count))
        folder->companions[folder->companion_count - 1] = (struct companion){id, kind};
}

static void add_file(struct folder *folder, const char *name)
{
    const char *suffix = strrchr(name, '.');
    if (!suffix)
        return;
    if (strcmp(suffix, STORE_DUMP_SUFFIX) == 0)
        add_dump(folder, name);
    else if (strcmp(suffix, STORE_PARTIAL_SUFFIX) == 0)
        remove_if_abandoned(folder, name);
    else
        add_companion(folder, name, suffix);
}

/* Finds an id's place in a hash table whose size is a power of two. */
static struct store_entry **slot_for(struct store_entry **table, size_t size, const char *id)
{
    size_t index = (size_t)text_hash(TEXT_HASH_START, id, strlen(id));
    while (table[index &= size - 1] && strcmp(table[index]->id, id) != 0)
        index++;
    return &table[index];
}

static void match_companions(const struct folder *folder)
{
    struct store_scan *scan = folder->scan;
    size_t size = 1;
    while (size <= 2 * (scan->count - folder->first_entry))
        size *= 2;
    struct store_entry **table = ARENA_ARRAY(&scan->arena, struct store_entry *, size);
    for (size_t i = folder->first_entry; table && i < scan->count; i++)
        *slot_for(table, size, scan->entries[i].id) = &scan->entries[i];
    for (size_t i = 0; table && i < folder->companion_count; i++) {
        struct store_entry *entry = *slot_for(table, size, folder->companions[i].id);
        if (!entry)
            continue;
        entry->companions |= 1U << folder->companions[i].kind;
        if (entry->companions & 1U << COMPANION_SENT)
            entry->state = STORE_SENT;
        else if (entry->companions & 1U << COMPANION_REJECTED)
            entry->state = STORE_REJECTED;
    }
}

static bool is_folder(const struct folder *folder, const char *name, unsigned char type)
{
    struct stat status;
    if (type != DT_UNKNOWN)
        return type == DT_DIR;
    return fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
}

bool store_scan_folder(const struct store_folder *place, struct store_scan *scan,
                       struct report_strings *folders, struct faultline_error *error)
{
    const char *path = place->path;
    struct folder folder = {path, store_folder_open_directory(place), scan, scan->count};
    if (folder.fd < 0)
        return errno == ENOENT || error_from_errno(error, "cannot read the store %s", path);
    struct directory_reader reader = {.fd = folder.fd};
    unsigned char type;
    for (const char *name; (name = directory_next(&reader, &type)) != NULL;) {
        if (!is_folder(&folder, name, type))
            add_file(&folder, name);
        else if (folders && ARENA_APPEND(&scan->arena, folders->items, folders->count))
            folders->items[folders->count - 1] = path_in_folder(&folder, name);
    }
    close(folder.fd);
    match_companions(&folder);
    return !scan->arena.exhausted || error_out_of_memory(error);
}

void store_scan_release(struct store_scan *scan)
{
    arena_release(&scan->arena);
    *scan = (struct store_scan){0};
}

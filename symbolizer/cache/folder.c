#include "symbolizer/cache/folder.h"

#include "symbolizer/address_sort.h"
#include "symbolizer/cache/checked_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define CACHE_SIZE_LIMIT (256 * MIB)
#define ENTRY_SIZE_LIMIT (CACHE_SIZE_LIMIT / 2)
enum { CACHE_ENTRY_LIMIT = 1024, TOUCH_SECONDS = 3600 };

static bool find_folder(char path[PATH_MAX])
{
    const char *caches = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (caches && caches[0] == '/')
        return text_print(path, PATH_MAX, "%s/faultline", caches);
    return home && home[0] == '/' && text_print(path, PATH_MAX, "%s/.cache/faultline", home);
}

static bool entry_path(char path[PATH_MAX], const struct cache_key *key)
{
    char folder[PATH_MAX];
    const char *id = build_id_is_known(key->build_id) ? key->build_id->hex : "none";
    return find_folder(folder) && text_print(path, PATH_MAX, "%s/%s-%016llx%s", folder, id,
                                             (unsigned long long)key->stamp, key->suffix);
}

bool cache_map(const struct cache_key *key, struct file_view *file)
{
    char path[PATH_MAX];
    int fd =
        entry_path(path, key) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW) : -1;
    if (fd < 0)
        return false;
    struct stat status;
    bool mapped = fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
                  status.st_size <= (off_t)CACHE_SIZE_LIMIT &&
                  file_map_descriptor(fd, path, file, NULL);
    if (mapped && time(NULL) - status.st_mtime > TOUCH_SECONDS)
        futimens(fd, NULL);
    close(fd);
    return mapped;
}

void cache_remove(const struct cache_key *key)
{
    char path[PATH_MAX];
    if (entry_path(path, key))
        unlink(path);
}

/* Under sudo, HOME can be another user's, who could not remove what root left there. */
static bool is_ours_to_create(const char *folder)
{
    char path[PATH_MAX];
    struct stat status;
    text_print(path, sizeof path, "%s", folder);
    for (char *slash; stat(path, &status) != 0; *slash = '\0')
        if (!(slash = strrchr(path, '/')))
            return false;
    return status.st_uid == geteuid() || (status.st_mode & S_IWOTH);
}

bool cache_write(const struct cache_key *key, const struct file_view *parts, size_t part_count,
                 struct faultline_error *error)
{
    char folder[PATH_MAX], path[PATH_MAX];
    if (!find_folder(folder) || !entry_path(path, key))
        return error_set(error, FAULTLINE_ERROR_NOT_FOUND,
                         "there is no cache: set HOME or XDG_CACHE_HOME to an absolute path");
    if (!is_ours_to_create(folder))
        return error_set(error, FAULTLINE_ERROR_SYSTEM, "%s belongs to another user", folder);
    if (checked_file_size(parts, part_count) > ENTRY_SIZE_LIMIT)
        return error_set(error, FAULTLINE_ERROR_LIMIT, "the cache takes no entry over %zu MiB",
                         ENTRY_SIZE_LIMIT / MIB);
    return file_make_directories(folder, error) &&
           checked_file_write(path, key->stamp, parts, part_count, error);
}

struct listed_file {
    uint64_t age;
    uint64_t size;
    const char *name;
};

/* Users do point two variables at one folder, so other files may be here. */
static bool is_entry_name(const char *name)
{
    const char *stamp = strchr(name, '-');
    return stamp && strspn(stamp + 1, "0123456789abcdef") == 16 && stamp[17] == '.';
}

static struct listed_file *list_entries(struct arena *arena, int folder, size_t *count)
{
    struct listed_file *files = NULL;
    struct directory_reader reader = {.fd = folder};
    for (const char *name; (name = directory_next(&reader, NULL));) {
        struct stat status;
        if (!is_entry_name(name) || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        const char *copy = arena_copy(arena, name, strlen(name));
        struct listed_file *file = copy ? ARENA_APPEND(arena, files, *count) : NULL;
        if (file)
            *file =
                (struct listed_file){~(uint64_t)status.st_mtime, (uint64_t)status.st_size, copy};
    }
    return files;
}

void cache_trim(void)
{
    char path[PATH_MAX];
    int folder = find_folder(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder < 0)
        return;
    struct arena arena = {.supplier = &arena_heap};
    size_t count = 0;
    struct listed_file *files = list_entries(&arena, folder, &count);
    if (files && address_sort(files, count, sizeof *files)) {
        uint64_t total = 0;
        for (size_t i = 0; i < count; i++)
            if ((total += files[i].size) > CACHE_SIZE_LIMIT || i >= CACHE_ENTRY_LIMIT)
                unlinkat(folder, files[i].name, 0);
    }
    arena_release(&arena);
    close(folder);
}

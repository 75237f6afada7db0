#include "symbolizer/symbols/cache.h"

#include "symbolizer/symbols/address_sort.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Raise it when the layout of an entry changes, or the answer that a look-up gives. */
enum { CACHE_VERSION = 1 };
enum { TOUCH_SECONDS = 3600 };

struct header {
    uint64_t stamp;
    uint32_t version;
    uint32_t checksum; /* of the contents */
};

static bool find_folder(char path[PATH_MAX])
{
    const char *caches = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (caches && caches[0] == '/')
        return text_print(path, PATH_MAX, "%s/faultline", caches);
    return home && home[0] == '/' && text_print(path, PATH_MAX, "%s/.cache/faultline", home);
}

static bool entry_path(char path[PATH_MAX], const char *folder, const struct cache_key *key)
{
    const char *id = build_id_is_known(key->build_id) ? key->build_id->hex : "none";
    return text_print(path, PATH_MAX, "%s/%s-%016llx.%s", folder, id,
                      (unsigned long long)key->stamp, key->kind);
}

static bool map_own_file(const char *path, struct file_view *view)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return false;
    struct stat status;
    bool mapped = fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
                  status.st_size <= (off_t)CACHE_SIZE_LIMIT &&
                  file_map_descriptor(fd, path, view, NULL);
    if (mapped && time(NULL) - status.st_mtime > TOUCH_SECONDS)
        futimens(fd, NULL);
    close(fd);
    return mapped;
}

bool cache_read(const struct cache_key *key, struct cache_entry *entry)
{
    char folder[PATH_MAX], path[PATH_MAX];
    *entry = (struct cache_entry){0};
    if (!find_folder(folder) || !entry_path(path, folder, key) || !map_own_file(path, &entry->file))
        return false;
    const struct header *header = (const void *)entry->file.bytes;
    if (entry->file.size >= sizeof *header && header->version == CACHE_VERSION &&
        header->stamp == key->stamp) {
        struct file_view contents = {(const uint8_t *)(header + 1),
                                     entry->file.size - sizeof *header};
        if (libdeflate_crc32(0, contents.bytes, contents.size) == header->checksum) {
            entry->contents = contents;
            return true;
        }
    }
    file_unmap(&entry->file);
    return false;
}

static bool write_entry(int fd, uint64_t stamp, const struct file_view *parts, size_t part_count)
{
    struct header header = {.stamp = stamp, .version = CACHE_VERSION};
    for (size_t i = 0; i < part_count; i++)
        if (parts[i].size > 0)
            header.checksum = libdeflate_crc32(header.checksum, parts[i].bytes, parts[i].size);
    bool written = file_write_all(fd, &header, sizeof header);
    for (size_t i = 0; written && i < part_count; i++)
        written = file_write_all(fd, parts[i].bytes, parts[i].size);
    return written;
}

/* Writing past the process's limit on file size would kill it. */
static bool is_small_enough(const struct file_view *parts, size_t part_count)
{
    uint64_t size = sizeof(struct header);
    for (size_t i = 0; i < part_count; i++)
        size += parts[i].size;
    struct rlimit limit;
    return size <= CACHE_ENTRY_SIZE_LIMIT && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           size <= limit.rlim_cur;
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

void cache_write(const struct cache_key *key, const struct file_view *parts, size_t part_count)
{
    char folder[PATH_MAX], path[PATH_MAX], partial[PATH_MAX];
    if (!is_small_enough(parts, part_count) || !find_folder(folder) ||
        !entry_path(path, folder, key) || !text_print(partial, sizeof partial, "%s.XXXXXX", path) ||
        !is_ours_to_create(folder) || !file_make_directories(folder, NULL))
        return;
    int fd = mkostemp(partial, O_CLOEXEC);
    if (fd < 0)
        return;
    bool written = write_entry(fd, key->stamp, parts, part_count);
    if (close(fd) != 0 || !written || rename(partial, path) != 0)
        unlink(partial);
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

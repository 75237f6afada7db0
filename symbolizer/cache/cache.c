#include "symbolizer/cache/cache.h"

#include "base/bytes.h"
#include "symbolizer/address_sort.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Raise it when the layout of an entry changes, or the answer that a look-up gives. */
enum { CACHE_VERSION = 3 };
enum { TOUCH_SECONDS = 3600 };

/* The contents follow this, and then a checksum for each block of them. */
struct header {
    uint64_t stamp;
    uint32_t version, size;
};
#define BLOCK_SIZE (4 * KIB)

static size_t count_blocks(size_t size)
{
    return (size + BLOCK_SIZE - 1) / BLOCK_SIZE;
}

static size_t total_size(const struct file_view *parts, size_t part_count)
{
    size_t size = 0;
    for (size_t i = 0; i < part_count; i++)
        size += parts[i].size;
    return size;
}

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

static bool find_contents(struct cache_entry *entry, uint64_t stamp)
{
    const struct header *header = (const void *)entry->file.bytes;
    if (entry->file.size < sizeof *header || header->version != CACHE_VERSION ||
        header->stamp != stamp)
        return false;
    size_t blocks = count_blocks(header->size);
    if (entry->file.size != sizeof *header + header->size + blocks * sizeof(uint32_t) ||
        !(entry->is_checked = calloc(blocks + 1, sizeof *entry->is_checked)))
        return false;
    entry->contents = (struct file_view){(const uint8_t *)(header + 1), header->size};
    return true;
}

bool cache_open(const struct cache_key *key, struct cache_entry *entry)
{
    char folder[PATH_MAX], path[PATH_MAX];
    *entry = (struct cache_entry){0};
    if (find_folder(folder) && entry_path(path, folder, key) && map_own_file(path, &entry->file) &&
        find_contents(entry, key->stamp))
        return true;
    cache_close(entry);
    return false;
}

static bool is_sound(struct file_view contents, size_t block)
{
    size_t start = block * BLOCK_SIZE;
    const uint8_t *checksum = contents.bytes + contents.size + block * sizeof(uint32_t);
    return libdeflate_crc32((uint32_t)block, contents.bytes + start,
                            MIN(BLOCK_SIZE, contents.size - start)) ==
           bytes_load(checksum, sizeof(uint32_t), HOST_BIG_ENDIAN);
}

bool cache_check(const struct cache_entry *entry, const void *part, size_t size)
{
    size_t start = (size_t)((const uint8_t *)part - entry->contents.bytes);
    size_t end_block = entry->is_checked ? count_blocks(start + size) : 0;
    for (size_t block = start / BLOCK_SIZE; block < end_block; block++) {
        if (entry->is_checked[block])
            continue;
        if (!is_sound(entry->contents, block))
            return false;
        entry->is_checked[block] = true;
    }
    return true;
}

bool cache_mend(const struct cache_key *key, const struct cache_entry *entry,
                const struct file_view *parts, size_t part_count)
{
    char folder[PATH_MAX], path[PATH_MAX];
    if (find_folder(folder) && entry_path(path, folder, key))
        unlink(path);
    if (mprotect((void *)(uintptr_t)entry->file.bytes, entry->file.size, PROT_READ | PROT_WRITE) !=
        0)
        return false;
    for (size_t i = 0; i < part_count; i++)
        if (parts[i].size > 0)
            memcpy((uint8_t *)(uintptr_t)entry->contents.bytes + total_size(parts, i),
                   parts[i].bytes, parts[i].size);
    for (size_t block = 0; block < count_blocks(entry->contents.size); block++)
        entry->is_checked[block] = true;
    return true;
}

bool cache_read(const struct cache_key *key, struct cache_entry *entry)
{
    if (cache_open(key, entry) && cache_check(entry, entry->contents.bytes, entry->contents.size))
        return true;
    cache_close(entry);
    return false;
}

void cache_close(struct cache_entry *entry)
{
    file_unmap(&entry->file);
    free(entry->is_checked);
    *entry = (struct cache_entry){0};
}

/* Each starts from its block's number, so that a block in the wrong place fails. */
static void add_to_checksums(uint32_t *checksums, size_t position, struct file_view part)
{
    for (size_t done = 0, piece; done < part.size; done += piece, position += piece) {
        size_t block = position / BLOCK_SIZE, filled = position % BLOCK_SIZE;
        piece = MIN(part.size - done, BLOCK_SIZE - filled);
        checksums[block] =
            libdeflate_crc32(filled ? checksums[block] : (uint32_t)block, part.bytes + done, piece);
    }
}

static bool write_entry(int fd, uint64_t stamp, const struct file_view *parts, size_t part_count)
{
    struct header header = {stamp, CACHE_VERSION, (uint32_t)total_size(parts, part_count)};
    uint32_t *checksums = calloc(count_blocks(header.size) + 1, sizeof *checksums);
    bool written = checksums && file_write_all(fd, &header, sizeof header);
    for (size_t i = 0; written && i < part_count; i++) {
        add_to_checksums(checksums, total_size(parts, i), parts[i]);
        written = file_write_all(fd, parts[i].bytes, parts[i].size);
    }
    written =
        written && file_write_all(fd, checksums, count_blocks(header.size) * sizeof *checksums);
    free(checksums);
    return written;
}

/* Writing past the process's limit on file size would kill it. */
static bool is_small_enough(const struct file_view *parts, size_t part_count)
{
    size_t size = total_size(parts, part_count);
    struct rlimit limit;
    return size <= CACHE_ENTRY_SIZE_LIMIT && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           sizeof(struct header) + size + count_blocks(size) * sizeof(uint32_t) <= limit.rlim_cur;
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

bool cache_write(const struct cache_key *key, const struct file_view *parts, size_t part_count)
{
    char folder[PATH_MAX], path[PATH_MAX], partial[PATH_MAX];
    if (!is_small_enough(parts, part_count) || !find_folder(folder) ||
        !entry_path(path, folder, key) || !text_print(partial, sizeof partial, "%s.XXXXXX", path) ||
        !is_ours_to_create(folder) || !file_make_directories(folder, NULL))
        return false;
    int fd = mkostemp(partial, O_CLOEXEC);
    if (fd < 0)
        return false;
    bool written = write_entry(fd, key->stamp, parts, part_count);
    if (close(fd) == 0 && written && rename(partial, path) == 0)
        return true;
    unlink(partial);
    return false;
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

static int open_folder(void)
{
    char path[PATH_MAX];
    return find_folder(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

int cache_lock(void)
{
    int folder = open_folder();
    if (folder < 0 || flock(folder, LOCK_EX | LOCK_NB) == 0)
        return folder;
    close(folder);
    return -1;
}

void cache_trim(void)
{
    int folder = open_folder();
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

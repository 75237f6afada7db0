#include "collector/intake/archive.h"

#include "base/clock.h"
#include "collector/log.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

bool archive_path(const struct archive *archive, char path[PATH_MAX], const char *below_root,
                  struct faultline_error *error)
{
    return text_print(path, PATH_MAX, "%s/%s", archive->root, below_root) ||
           error_set(error, FAULTLINE_ERROR_SYSTEM, "the store's path is too long");
}

static bool lock_folder(struct archive *archive, struct faultline_error *error)
{
    char path[PATH_MAX];
    if (!archive_path(archive, path, ARCHIVE_FOLDER, error) ||
        !store_create_root(archive->root, error) || !file_make_directories(path, error))
        return false;
    archive->folder_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (archive->folder_fd >= 0 && flock(archive->folder_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return error_set(error, FAULTLINE_ERROR_SYSTEM, "another collector is serving %s",
                         archive->root);
    return error_from_errno(error, "cannot open %s", path);
}

static bool sync_path(const char *path, struct faultline_error *error)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool synced = (fd >= 0 && fsync(fd) == 0) || error_from_errno(error, "cannot sync %s", path);
    if (fd >= 0)
        close(fd);
    return synced;
}

bool archive_open(struct archive *archive, const struct collector_options *options,
                  struct faultline_error *error)
{
    *archive = (struct archive){
        .root = options->root,
        .folder_fd = -1,
        .spool = {.limit = options->limits.disk, .stored = &archive->index.stored},
    };
    for (size_t i = 0; i < ARCHIVE_LOCK_COUNT; i++)
        pthread_mutex_init(&archive->id_locks[i], NULL);
    char index_path[PATH_MAX];
    return lock_folder(archive, error) && sync_path(archive->root, error) &&
           archive_path(archive, archive->spool.directory, ARCHIVE_FOLDER "/incoming", error) &&
           spool_prepare(&archive->spool, error) &&
           archive_path(archive, index_path, ARCHIVE_FOLDER "/index.sqlite", error) &&
           index_open(&archive->index, index_path, options->reindex, error) &&
           archive_scan(archive, error);
}

void archive_close(struct archive *archive)
{
    index_close(&archive->index);
    if (archive->folder_fd >= 0)
        close(archive->folder_fd);
}

/* Asks the disk and not the index, which may not yet know of a local program's latest crash. */
static bool find_stored(const struct archive *archive, const char *id, char folder[NAME_MAX + 1])
{
    struct directory_reader reader = {.fd = open(archive->root, O_RDONLY | O_CLOEXEC)};
    if (reader.fd < 0)
        return false;
    char path[PATH_MAX];
    const char *name;
    while ((name = directory_next(&reader, NULL)) &&
           !(text_print(path, sizeof path, "%s/%s" STORE_DUMP_SUFFIX, name, id) &&
             faccessat(reader.fd, path, F_OK, 0) == 0))
        continue;
    close(reader.fd);
    return name && text_print(folder, NAME_MAX + 1, "%s", name);
}

static bool commit_companion(struct spool_file *file, const char *dump_path,
                             enum store_companion companion, struct faultline_error *error)
{
    char path[PATH_MAX];
    return file->size == 0 || (store_companion_path(path, dump_path, companion) &&
                               spool_file_commit(file, path, error));
}

/* The dump goes last, since it is what makes the report exist. */
static bool commit(struct arrival *arrival, const char *path, struct faultline_error *error)
{
    spool_file_flush(&arrival->resolved);
    spool_file_flush(&arrival->form);
    spool_file_flush(&arrival->dump);
    if (commit_companion(&arrival->resolved, path, COMPANION_RESOLVED, error) &&
        commit_companion(&arrival->form, path, COMPANION_FORM, error) &&
        spool_file_commit(&arrival->dump, path, error))
        return true;
    store_remove(path, NULL);
    return false;
}

/* If this fails the report is safe all the same, and the next scan finds it. */
static void add_to_index(struct archive *archive, const struct report *report,
                         const char *below_root, const struct arrival *arrival)
{
    struct faultline_error error;
    struct index_file file = {report->id, below_root,
                              arrival->dump.size + arrival->resolved.size + arrival->form.size,
                              time(NULL)};
    struct index_facts facts = {report->product, report->version,
                                .time = (int64_t)(report->time / SECOND)};
    if (!index_add(&archive->index, &file, &facts, &error))
        log_error(&error);
}

static bool add_locked(struct archive *archive, const struct report *report,
                       struct arrival *arrival, struct faultline_error *error)
{
    char folder[NAME_MAX + 1] = ARCHIVE_FOLDER, below_root[PATH_MAX], path[PATH_MAX];
    bool is_repeat = find_stored(archive, report->id, folder);
    text_print(below_root, sizeof below_root, "%s/%s" STORE_DUMP_SUFFIX, folder, report->id);
    /* The writer of an earlier copy may not have synced it. */
    if (!archive_path(archive, path, below_root, error) ||
        !(is_repeat ? sync_path(path, error) : commit(arrival, path, error)) ||
        !archive_path(archive, path, folder, error) || !sync_path(path, error))
        return false;
    add_to_index(archive, report, below_root, arrival);
    return true;
}

bool archive_add(struct archive *archive, const struct report *report, struct arrival *arrival,
                 struct faultline_error *error)
{
    uint64_t hash = text_hash(TEXT_HASH_START, report->id, strlen(report->id));
    pthread_mutex_t *lock = &archive->id_locks[hash % ARCHIVE_LOCK_COUNT];
    pthread_mutex_lock(lock);
    bool added = add_locked(archive, report, arrival, error);
    pthread_mutex_unlock(lock);
    return added;
}

#include "collector/intake/inbox.h"

#include "base/clock.h"
#include "base/macros.h"
#include "collector/index/indexer.h"
#include "collector/index/repeats.h"
#include "collector/index/scan.h"
#include "collector/log.h"
#include "collector/paths.h"
#include "store/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

int inbox_lock(const char *root, struct faultline_error *error)
{
    char path[PATH_MAX];
    if (!path_in_store(path, root, PATH_INBOX, error) || !store_create_root(root, error) ||
        !file_make_directories(path, error))
        return -1;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    if (errno == EWOULDBLOCK)
        error_set(error, FAULTLINE_ERROR_SYSTEM, "another collector is serving %s", root);
    else
        error_from_errno(error, "cannot open %s", path);
    if (fd >= 0)
        close(fd);
    return -1;
}

bool inbox_sync(const char *path, struct faultline_error *error)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool synced = (fd >= 0 && fsync(fd) == 0) || error_from_errno(error, "cannot sync %s", path);
    if (fd >= 0)
        close(fd);
    return synced;
}

bool inbox_open(struct inbox *inbox, const struct collector_options *options,
                struct faultline_error *error)
{
    const char *root = options->root;
    *inbox = (struct inbox){
        .root = root,
        .folder_fd = inbox_lock(root, error),
        .spool = {.limit = options->limits.disk,
                  .index = &inbox->index,
                  .drop_lock = PTHREAD_MUTEX_INITIALIZER},
    };
    for (size_t i = 0; i < INBOX_LOCK_COUNT; i++)
        pthread_mutex_init(&inbox->id_locks[i], NULL);
    return inbox->folder_fd >= 0 && inbox_sync(root, error) &&
           path_in_store(inbox->spool.directory, root, PATH_INCOMING, error) &&
           path_in_store(inbox->symbol_spool.directory, root, PATH_INCOMING, error) &&
           spool_prepare(&inbox->spool, error) &&
           index_open(&inbox->index, root, indexer_inputs(options), options->reindex, error) &&
           index_scan(&inbox->index, false, error);
}

void inbox_close(struct inbox *inbox)
{
    repeats_log(&inbox->index, true);
    index_close(&inbox->index);
    if (inbox->folder_fd >= 0)
        close(inbox->folder_fd);
}

/* Asks the disk and not the index, which may not yet know of a local program's latest crash. */
static bool find_stored(const struct inbox *inbox, const char *id, char folder[NAME_MAX + 1])
{
    struct directory_reader reader = {.fd = open(inbox->root, O_RDONLY | O_CLOEXEC)};
    if (reader.fd < 0)
        return false;
    char path[PATH_MAX];
    const char *name;
    unsigned char type;
    while ((name = directory_next(&reader, &type)) &&
           !(type != DT_REG && text_print(path, sizeof path, "%s/%s" STORE_DUMP_SUFFIX, name, id) &&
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
static bool commit(struct report_files *parts, const char *path, struct faultline_error *error)
{
    spool_file_flush(&parts->resolved);
    spool_file_flush(&parts->form);
    spool_file_flush(&parts->dump);
    if (commit_companion(&parts->resolved, path, COMPANION_RESOLVED, error) &&
        commit_companion(&parts->form, path, COMPANION_FORM, error) &&
        spool_file_commit(&parts->dump, path, error))
        return true;
    store_remove(path, NULL);
    return false;
}

/* If this fails the report is still stored, and the next scan finds it. */
static void add_to_index(struct inbox *inbox, const struct report *report, const char *below_root,
                         const struct report_files *parts)
{
    struct faultline_error error;
    int64_t now = time(NULL), crashed = (int64_t)(report->time / SECOND);
    struct report_row row = {report->id,
                             below_root,
                             report->product,
                             report->version,
                             .time = crashed > 0 ? MIN(crashed, now) : now,
                             .size = parts->dump.size + parts->resolved.size + parts->form.size};
    if (!index_add(&inbox->index, row, &error))
        log_error(&error);
}

static bool add_locked(struct inbox *inbox, const struct report *report, struct report_files *parts,
                       struct faultline_error *error)
{
    char folder[NAME_MAX + 1] = PATH_INBOX, below_root[PATH_MAX], path[PATH_MAX];
    bool is_repeat = find_stored(inbox, report->id, folder);
    text_print(below_root, sizeof below_root, "%s/%s" STORE_DUMP_SUFFIX, folder, report->id);
    /* The writer of an earlier copy may not have synced it. */
    if (!path_in_store(path, inbox->root, below_root, error) ||
        !(is_repeat ? inbox_sync(path, error) : commit(parts, path, error)) ||
        !path_in_store(path, inbox->root, folder, error) || !inbox_sync(path, error))
        return false;
    add_to_index(inbox, report, below_root, parts);
    inbox->spool.is_full = false;
    return true;
}

bool inbox_add(struct inbox *inbox, const struct report *report, struct report_files *parts,
               struct faultline_error *error)
{
    uint64_t hash = text_hash(TEXT_HASH_START, report->id, strlen(report->id));
    pthread_mutex_t *lock = &inbox->id_locks[hash % INBOX_LOCK_COUNT];
    pthread_mutex_lock(lock);
    bool added = add_locked(inbox, report, parts, error);
    pthread_mutex_unlock(lock);
    return added;
}

#include "handler/capture/dump.h"

#include "base/file.h"
#include "base/macros.h"
#include "handler/capture/run_file.h"
#include "report/minidump/shrink.h"
#include "report/minidump/write.h"
#include "store/store.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void dump_begin(struct dump *dump, const struct settings *settings, struct report *report)
{
    *dump = (struct dump){settings, report, ARENA_ARRAY(report->arena, struct minidump_output, 1),
                          .fd = -1, .folder.fd = -1};
}

/* Returns the size to which `wanted` more bytes must shrink: half of the room, so that later
 * crashes find some too. */
static uint64_t allowance(const struct dump *dump, const struct store_folder *folder,
                          uint64_t written, uint64_t wanted)
{
    enum { NEVER_OVERSIZED = 32 * 1024 }; /* spares most crashes a look at the ledger */
    uint64_t size = written + wanted;
    if (size <= NEVER_OVERSIZED)
        return wanted;
    uint64_t room = quota_room(folder, dump->settings->quota, dump->report, size);
    return room == size ? wanted : (room - MIN(room, written)) / 2;
}

/* `folder` is NULL if no quota applies. */
static bool write_first_stage(struct dump *dump, const struct store_folder *folder, int fd,
                              struct faultline_error *error)
{
    struct report *report = dump->report;
    if (folder)
        minidump_shrink_process(report, allowance(dump, folder, 0, minidump_process_size(report)));
    output_open(dump->output, report, fd);
    minidump_write_process(dump->output, report);
    return output_commit(dump->output, report, error);
}

static void note_place(struct dump *dump, const struct store_folder *folder, int fd,
                       const char *path)
{
    struct arena *arena = dump->report->arena;
    dump->fd = fd;
    dump->folder =
        (struct store_folder){arena_copy(arena, folder->path, strlen(folder->path)), folder->fd};
    dump->path = arena_copy(arena, path, strlen(path));
}

/* Not inlined, so that the paths share their pages of stack: each new one costs a page fault. */
__attribute__((noinline)) static bool
give_name(struct dump *dump, const struct store_folder *folder, int fd, const char *from)
{
    char path[PATH_MAX];
    text_print(path, sizeof path, "%s/%s%s", folder->path, dump->report->id, STORE_DUMP_SUFFIX);
    if (!store_folder_rename(folder, from, path))
        return false;
    note_place(dump, folder, fd, path);
    return true;
}

static bool commit_to_run_file(struct dump *dump)
{
    const struct run_file *run = run_file_take();
    if (!run)
        return false;
    /* If this fails, so does all that is done in the folder; the file can still be written. */
    struct store_folder folder;
    store_folder_open(&folder, dump->settings->root, dump->settings->folder, false, NULL);
    memcpy(dump->report->id, run->id, sizeof run->id);
    if (!write_first_stage(dump, &folder, run->fd, &dump->error)) {
        store_folder_unlink(&folder, run->path);
        store_folder_close(&folder);
        return false;
    }
    dump->in_run_file = true;
    dump->is_out_of_reach = !give_name(dump, &folder, run->fd, run->path);
    if (dump->is_out_of_reach)
        note_place(dump, &folder, run->fd, run->path);
    return true;
}

/* The folder nearly always exists, so it is created only once that has failed. */
static bool begin_file(struct store_file *file, struct store_folder *folder, const char *root,
                       bool may_create_root, struct faultline_error *error)
{
    if (store_folder_open(folder, root, folder->path, false, error) &&
        store_file_begin_in(file, folder, error))
        return true;
    bool is_missing = errno == ENOENT;
    store_folder_close(folder);
    return is_missing && (may_create_root || access(root, F_OK) == 0) &&
           store_folder_open(folder, root, folder->path, true, error) &&
           store_file_begin_in(file, folder, error);
}

static bool commit_to_store(struct dump *dump, const char *root, const char *folder_path,
                            bool may_create_root, struct faultline_error *error)
{
    struct store_folder folder = {folder_path};
    struct store_file file;
    if (begin_file(&file, &folder, root, may_create_root, error)) {
        flock(file.fd, LOCK_EX | LOCK_NB); /* keeps uploaders away until it is complete */
        if (write_first_stage(dump, &folder, file.fd, error) &&
            (give_name(dump, &folder, file.fd, file.partial_path) ||
             error_from_errno(error, "cannot rename %s", file.partial_path)))
            return true;
        store_file_discard(&file);
    }
    store_folder_close(&folder);
    return false;
}

static bool commit_to_private_store(struct dump *dump)
{
    char root[STORE_PRIVATE_ROOT_SIZE], folder[STORE_PRIVATE_ROOT_SIZE + STORE_PROGRAM_SIZE];
    for (unsigned i = 0; store_private_root(root, i); i++) {
        text_print(folder, sizeof folder, "%s/%s", root, dump->settings->program);
        if (commit_to_store(dump, root, folder, true, NULL))
            return true;
    }
    return false;
}

static void commit_to_memory(struct dump *dump)
{
    int fd = memfd_create("faultline", MFD_CLOEXEC);
    if (fd >= 0 && write_first_stage(dump, NULL, fd, NULL))
        dump->fd = fd;
    else if (fd >= 0)
        close(fd);
}

/* Nobody would look for a store inside a jail, and its users might be able to. */
static bool is_jailed(const struct settings *settings)
{
    struct stat root;
    return stat("/", &root) == 0 &&
           (root.st_dev != settings->root_device || root.st_ino != settings->root_inode);
}

void dump_commit(struct dump *dump, bool is_dying)
{
    if (!dump->output) {
        error_out_of_memory(&dump->error);
        return;
    }
    bool jailed = is_jailed(dump->settings);
    if ((is_dying && commit_to_run_file(dump)) ||
        commit_to_store(dump, dump->settings->root, dump->settings->folder, !jailed,
                        &dump->error)) {
        dump->error.status = FAULTLINE_OK;
        return;
    }
    if (dump->report->kind == REPORT_CRASH && (jailed || !commit_to_private_store(dump)))
        commit_to_memory(dump);
}

void dump_discard(const struct dump *dump)
{
    if (dump->path && !store_folder_unlink(&dump->folder, dump->path) && dump->in_run_file)
        run_file_void();
}

static void erase(void *context, struct range range)
{
    const struct dump *dump = context;
    minidump_erase_memory(dump->output, dump->report, range);
}

void dump_complete(struct dump *dump)
{
    struct minidump_output *output = dump->output;
    if (dump->fd < 0)
        return;
    /* Only the walk, which comes after the commit, tells where these are. */
    for (size_t i = 0; i < dump->report->thread_count; i++)
        process_visit_secrets(dump->report, &dump->report->threads[i], erase, dump);
    output_end_erasing(output);
    if (dump->folder.path)
        minidump_shrink_additions(dump->report, allowance(dump, &dump->folder, output->position,
                                                          minidump_additions_size(dump->report)));
    minidump_write_frames(output, dump->report);
    minidump_write_context(output, dump->report);
    if (output_commit(output, dump->report, NULL) && dump->in_run_file)
        (void)!ftruncate(dump->fd, output->position);
    flock(dump->fd, LOCK_UN);
}

void dump_enforce_quota(const struct dump *dump)
{
    if (dump->folder.path && !dump->is_out_of_reach)
        quota_add(&dump->folder, dump->settings->quota, dump->report, dump->output->position);
}

void dump_end(struct dump *dump)
{
    store_folder_close(&dump->folder);
    if (dump->fd >= 0 && !dump->in_run_file)
        close(dump->fd);
}

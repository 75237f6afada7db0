/* Getting the minidump onto a disk. It tries the run file, the chosen store and the user's stores
 * of last resort, and then memory, so that the reporter can at least print it. */
#include "handler/capture/save.h"

#include "base/file.h"
#include "handler/capture/run_file.h"
#include "store/store.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_first_stage(struct capture *capture, int fd, struct faultline_error *error)
{
    output_open(capture->output, &capture->report, fd);
    minidump_write_process(capture->output, &capture->report);
    return output_commit(capture->output, &capture->report, error);
}

static void note_place(struct capture *capture, int fd, const char *path)
{
    struct arena *arena = capture->report.arena;
    capture->fd = fd;
    capture->folder = arena_copy(arena, path, (size_t)text_folder_length(path) - 1);
    capture->path = arena_copy(arena, path, strlen(path));
}

/* Renames the file to its report's name, in the folder that it is in. */
__attribute__((noinline)) static bool give_name(struct capture *capture, int fd, const char *from)
{
    char path[PATH_MAX];
    text_print(path, sizeof path, "%.*s%s%s", text_folder_length(from), from, capture->report.id,
               STORE_DUMP_SUFFIX);
    if (rename(from, path) != 0)
        return false;
    note_place(capture, fd, path);
    return true;
}

static bool commit_to_run_file(struct capture *capture)
{
    const struct run_file *run = capture->is_fatal ? run_file_take() : NULL;
    if (!run)
        return false;
    memcpy(capture->report.id, run->id, sizeof run->id);
    if (!write_first_stage(capture, run->fd, &capture->store_error)) {
        unlink(run->path);
        return false;
    }
    capture->in_run_file = true;
    capture->is_out_of_reach = !give_name(capture, run->fd, run->path);
    if (capture->is_out_of_reach)
        note_place(capture, run->fd, run->path);
    return true;
}

/* Not inlined, so that the paths share their pages of stack: each new one costs a page fault. */
__attribute__((noinline)) static bool begin_file(struct store_file *file, const char *root,
                                                 const char *program, bool may_create,
                                                 struct faultline_error *error)
{
    char folder[PATH_MAX];
    text_print(folder, sizeof folder, "%s/%s", root, program);
    if (!store_check_root(root, error))
        return false;
    if (store_file_begin(file, folder, error))
        return true;
    return errno == ENOENT && (may_create || access(root, F_OK) == 0) &&
           store_create_root(root, error) && file_make_directories(folder, error) &&
           store_file_begin(file, folder, error);
}

static bool commit_to_store(struct capture *capture, const char *root, bool may_create,
                            struct faultline_error *error)
{
    struct store_file file;
    if (!begin_file(&file, root, capture->settings->program, may_create, error))
        return false;
    flock(file.fd, LOCK_EX | LOCK_NB); /* keeps uploaders away until it is complete */
    if (write_first_stage(capture, file.fd, error) &&
        (give_name(capture, file.fd, file.partial_path) ||
         error_from_errno(error, "cannot rename %s", file.partial_path)))
        return true;
    store_file_discard(&file);
    return false;
}

static void commit_to_memory(struct capture *capture)
{
    int fd = memfd_create("faultline", MFD_CLOEXEC);
    if (fd >= 0 && write_first_stage(capture, fd, NULL))
        capture->fd = fd;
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

void capture_commit(struct capture *capture)
{
    if (!capture->output) {
        error_out_of_memory(&capture->store_error);
        return;
    }
    bool jailed = is_jailed(capture->settings);
    if (commit_to_run_file(capture) ||
        commit_to_store(capture, capture->settings->root, !jailed, &capture->store_error)) {
        capture->store_error.status = FAULTLINE_OK;
        return;
    }
    if (capture->report.kind != REPORT_CRASH)
        return;
    char root[STORE_PRIVATE_ROOT_SIZE];
    for (unsigned i = 0; !jailed && store_private_root(root, i); i++)
        if (commit_to_store(capture, root, true, NULL))
            return;
    commit_to_memory(capture);
}

void save_drop(struct capture *capture)
{
    capture->dropped = true;
    if (capture->path && unlink(capture->path) != 0 && capture->in_run_file)
        run_file_void();
}

/* If the disk fills up now, the file stays as its first stage left it. */
void capture_complete(struct capture *capture)
{
    struct minidump_output *output = capture->output;
    if (capture->fd < 0)
        return;
    minidump_write_frames(output, &capture->report);
    minidump_write_context(output, &capture->report);
    if (output_commit(output, &capture->report, NULL) && capture->in_run_file)
        (void)!ftruncate(capture->fd, output->position);
    flock(capture->fd, LOCK_UN);
}

void capture_enforce_quota(struct capture *capture)
{
    if (capture->folder && !capture->is_out_of_reach)
        quota_add(capture->folder, capture->settings->quota, &capture->report,
                  capture->output->position);
}

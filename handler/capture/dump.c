#include "handler/capture/dump.h"

#include "base/file.h"
#include "handler/capture/run_file.h"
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
                          .fd = -1};
}

static bool write_first_stage(struct dump *dump, int fd, struct faultline_error *error)
{
    output_open(dump->output, dump->report, fd);
    minidump_write_process(dump->output, dump->report);
    return output_commit(dump->output, dump->report, error);
}

static void note_place(struct dump *dump, int fd, const char *path)
{
    struct arena *arena = dump->report->arena;
    dump->fd = fd;
    dump->folder = arena_copy(arena, path, (size_t)text_folder_length(path) - 1);
    dump->path = arena_copy(arena, path, strlen(path));
}

/* Renames the file to its report's name, in the folder that it is in. */
__attribute__((noinline)) static bool give_name(struct dump *dump, int fd, const char *from)
{
    char path[PATH_MAX];
    text_print(path, sizeof path, "%.*s%s%s", text_folder_length(from), from, dump->report->id,
               STORE_DUMP_SUFFIX);
    if (rename(from, path) != 0)
        return false;
    note_place(dump, fd, path);
    return true;
}

static bool commit_to_run_file(struct dump *dump)
{
    const struct run_file *run = run_file_take();
    if (!run)
        return false;
    memcpy(dump->report->id, run->id, sizeof run->id);
    if (!write_first_stage(dump, run->fd, &dump->error)) {
        unlink(run->path);
        return false;
    }
    dump->in_run_file = true;
    dump->is_out_of_reach = !give_name(dump, run->fd, run->path);
    if (dump->is_out_of_reach)
        note_place(dump, run->fd, run->path);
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

static bool commit_to_store(struct dump *dump, const char *root, bool may_create,
                            struct faultline_error *error)
{
    struct store_file file;
    if (!begin_file(&file, root, dump->settings->program, may_create, error))
        return false;
    flock(file.fd, LOCK_EX | LOCK_NB); /* keeps uploaders away until it is complete */
    if (write_first_stage(dump, file.fd, error) &&
        (give_name(dump, file.fd, file.partial_path) ||
         error_from_errno(error, "cannot rename %s", file.partial_path)))
        return true;
    store_file_discard(&file);
    return false;
}

static void commit_to_memory(struct dump *dump)
{
    int fd = memfd_create("faultline", MFD_CLOEXEC);
    if (fd >= 0 && write_first_stage(dump, fd, NULL))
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
        commit_to_store(dump, dump->settings->root, !jailed, &dump->error)) {
        dump->error.status = FAULTLINE_OK;
        return;
    }
    if (dump->report->kind != REPORT_CRASH)
        return;
    char root[STORE_PRIVATE_ROOT_SIZE];
    for (unsigned i = 0; !jailed && store_private_root(root, i); i++)
        if (commit_to_store(dump, root, true, NULL))
            return;
    commit_to_memory(dump);
}

void dump_discard(const struct dump *dump)
{
    if (dump->path && unlink(dump->path) != 0 && dump->in_run_file)
        run_file_void();
}

/* A crash is committed before its walk, with each stack up to the top. */
static void erase_above_frames(const struct dump *dump)
{
    const struct report *report = dump->report;
    for (size_t i = 0; i < report->thread_count; i++)
        minidump_erase_memory(dump->output, report,
                              process_stack_excess(report, &report->threads[i]));
}

void dump_complete(struct dump *dump)
{
    struct minidump_output *output = dump->output;
    if (dump->fd < 0)
        return;
    erase_above_frames(dump);
    minidump_write_frames(output, dump->report);
    minidump_write_context(output, dump->report);
    if (output_commit(output, dump->report, NULL) && dump->in_run_file)
        (void)!ftruncate(dump->fd, output->position);
    flock(dump->fd, LOCK_UN);
}

void dump_enforce_quota(const struct dump *dump)
{
    if (dump->folder && !dump->is_out_of_reach)
        quota_add(dump->folder, dump->settings->quota, dump->report, dump->output->position);
}

void dump_end(const struct dump *dump)
{
    if (dump->fd >= 0 && !dump->in_run_file)
        close(dump->fd);
}

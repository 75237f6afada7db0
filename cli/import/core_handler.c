#include "cli/import/core_handler.h"

#include "base/file.h"
#include "base/macros.h"
#include "cli/common/command.h"
#include "cli/import/dumping_process.h"
#include "report/core/core.h"
#include "report/core/stream.h"
#include "report/load.h"
#include "report/minidump/write.h"
#include "report/summary.h"
#include "store/quota.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DUMP_MODE_USER = 1,  /* with any other, the kernel would give the core to root or to nobody */
    EXIT_PRIVILEGED = 3, /* from the child: it has succeeded, and the report is root's */
    ANALYSIS_SECONDS = 120,
};

/* Files in memory, which the child fills. */
struct report_files {
    int dump_fd, resolved_fd;
};

/* The kernel leaves these closed, so the next files would take their numbers and our messages. */
static void open_standard_outputs(void)
{
    if (fcntl(STDOUT_FILENO, F_GETFD) < 0)
        open("/dev/null", O_WRONLY);
    if (fcntl(STDERR_FILENO, F_GETFD) < 0 && open("/dev/kmsg", O_WRONLY) < 0)
        open("/dev/null", O_WRONLY);
}

static bool write_files(const struct analysis *analysis, struct report_files files,
                        struct faultline_error *error)
{
    FILE *resolved = fdopen(files.resolved_fd, "w");
    if (!resolved)
        return error_out_of_memory(error);
    bool written = minidump_write(analysis->report, files.dump_fd, error) &&
                   analysis_write_resolved(analysis, resolved, error);
    fclose(resolved);
    return written;
}

/* The report may share its folder with a program that links Faultline and uploads what it finds
 * there, and we do not know what that program's user has agreed to. */
static void restrict_uploads(struct report *report, struct core_traits traits)
{
    report->destination_hash = UINT64_MAX; /* of no server, so that nothing sends it unasked */
    if (traits.was_reported) {
        report->consent = CONSENT_PENDING;
        report->privacy = PRIVACY_FRAMES_ONLY;
    }
}

/* Runs in the child, and returns its exit status. */
static int read_as_user(const struct dumping_process *process, struct import_options options,
                        struct report_files files)
{
    struct faultline_error error;
    char sysroot[32];
    clearenv(); /* with no home there is no symbol cache, in which this crash would leave traces */
    if (!dumping_process_become_user(process, &error))
        return command_fail(&error);
    int executable = openat(process->proc_fd, "exe", O_RDONLY | O_CLOEXEC);
    options.analysis.descriptors = &executable;
    options.analysis.descriptor_count = executable >= 0;
    text_print(sysroot, sizeof sysroot, "/proc/self/fd/%d", process->root_fd);
    if (!options.analysis.sysroot && access(sysroot, X_OK) == 0)
        options.analysis.sysroot = sysroot;

    struct core_traits traits = {0};
    struct report *report = core_stream_load(STDIN_FILENO, "the core", &traits, &error);
    close(STDIN_FILENO);
    if (report)
        restrict_uploads(report, traits);
    alarm(ANALYSIS_SECONDS); /* the core may name a file on a file system that never answers */
    struct analysis *analysis = report ? import_analyze(report, &options, &error) : NULL;
    bool written = analysis && write_files(analysis, files, &error);
    analysis_free(analysis);
    report_free(report);
    return !written ? command_fail(&error) : traits.is_privileged ? EXIT_PRIVILEGED : EXIT_OK;
}

/* Anyone may enter the shared folder, but only root can add to it. */
static bool create_user_folder(char folder[PATH_MAX], const char *shared,
                               const struct dumping_process *owner, struct faultline_error *error)
{
    struct stat status;
    if (mkdir(shared, 0755) != 0 && errno != EEXIST)
        return error_from_errno(error, "cannot create %s", shared);
    if (stat(shared, &status) != 0 || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)))
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "%s must belong to root, and no other user may write in it", shared);
    text_print(folder, PATH_MAX, "%s/%u", shared, owner->uid);
    return ((mkdir(folder, 0700) == 0 || errno == EEXIST) &&
            lchown(folder, owner->uid, (gid_t)-1) == 0) ||
           error_from_errno(error, "cannot create %s", folder);
}

/* Takes the owner's rights, and finds the store. */
static bool enter_store(char root[PATH_MAX], const char *shared,
                        const struct dumping_process *owner, struct faultline_error *error)
{
    if (shared)
        return create_user_folder(root, shared, owner, error) &&
               dumping_process_become_user(owner, error);
    const struct passwd *account = getpwuid(owner->uid);
    clearenv();
    if (account && setenv("HOME", account->pw_dir, 1) != 0)
        return error_out_of_memory(error);
    return dumping_process_become_user(owner, error) && store_default_root(root, error);
}

static bool store_files(const char *root, const struct report *report, struct report_files files,
                        struct faultline_error *error)
{
    char path[PATH_MAX];
    struct file_view dump = {0}, resolved = {0};
    bool stored =
        file_map_descriptor(files.dump_fd, "the report", &dump, error) &&
        file_map_descriptor(files.resolved_fd, "the resolved frames", &resolved, error) &&
        store_prepare_path(path, root, report, error) &&
        store_write_file(path, dump.bytes, dump.size, STORE_DURABLE | STORE_KEEP_FIRST, error) &&
        store_write_companion(path, COMPANION_RESOLVED, resolved.bytes, resolved.size,
                              STORE_KEEP_FIRST, error);
    if (stored)
        quota_add(STORE_FOLDER_BY_PATH(dirname(path)),
                  (struct quota){QUOTA_DEFAULT_REPORTS, QUOTA_DEFAULT_BYTES}, report, dump.size);
    file_unmap(&dump);
    file_unmap(&resolved);
    return stored;
}

static bool store_report(const char *root, struct report_files files, struct faultline_error *error)
{
    struct report_summary summary;
    if (!report_summary_read(files.dump_fd, &summary))
        return error_set(error, FAULTLINE_ERROR_FORMAT, "the core gave a damaged report");
    struct report *report = report_create(error);
    if (!report)
        return false;
    memcpy(report->id, summary.id, sizeof report->id);
    report->product = summary.product;
    report->kind = summary.kind;
    bool stored = store_files(root, report, files, error);
    if (stored)
        puts(report->id);
    report_free(report);
    return stored;
}

int core_handler_run(struct core_origin origin, struct import_options options)
{
    struct faultline_error error;
    open_standard_outputs();
    struct dumping_process process = dumping_process_open(origin.pid, origin.uid, origin.gid);
    struct report_files files = {memfd_create("dump", MFD_CLOEXEC),
                                 memfd_create("resolved", MFD_CLOEXEC)};
    pid_t child = files.dump_fd >= 0 && files.resolved_fd >= 0 ? fork() : -1;
    if (child == 0)
        _exit(read_as_user(&process, options, files));
    dup2(STDOUT_FILENO, STDIN_FILENO); /* the kernel may wait until nobody holds its pipe */
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        error_from_errno(&error, "cannot start a process to read the core");
        return command_fail(&error);
    }
    if (WIFSIGNALED(status)) {
        error_set(&error, FAULTLINE_ERROR_FORMAT, "reading the core of pid %d ended by signal %d",
                  origin.pid, WTERMSIG(status));
        return command_fail(&error);
    }
    if (WEXITSTATUS(status) != EXIT_OK && WEXITSTATUS(status) != EXIT_PRIVILEGED)
        return EXIT_FAILED; /* the child has said why */

    bool is_roots = origin.dump_mode != DUMP_MODE_USER || WEXITSTATUS(status) == EXIT_PRIVILEGED;
    struct dumping_process owner = is_roots ? (struct dumping_process){0} : process;
    char root[PATH_MAX];
    bool stored =
        enter_store(root, options.root, &owner, &error) && store_report(root, files, &error);
    free(process.groups);
    return stored ? EXIT_OK : command_fail(&error);
}

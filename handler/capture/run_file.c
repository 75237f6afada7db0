#include "handler/capture/run_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "handler/context/journal.h"
#include "store/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

RARELY_TOUCHED static struct run_file run;
/* Set while the file is mapped over the journal: where the journal goes back to. */
static void *spare;

int run_file_descriptor(void)
{
    return spare ? run.fd : -1;
}

static void *map_spare(void)
{
    return mmap(NULL, JOURNAL_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* Other threads may be writing, so the journal's address must stay mapped throughout. */
static bool replace_journal(void *copy)
{
    return mremap(copy, JOURNAL_SIZE, JOURNAL_SIZE, MREMAP_MAYMOVE | MREMAP_FIXED,
                  journal_of_process()) != MAP_FAILED;
}

static void move_journal_out(void)
{
    if (spare && !replace_journal(memcpy(spare, journal_of_process(), sizeof(struct journal))))
        (void)!mmap(journal_of_process(), JOURNAL_SIZE, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    spare = NULL;
}

/* A daemon closes every descriptor, and the number may then come to mean one of its own files. */
static bool descriptor_is_ours(void)
{
    struct stat status;
    return fstat(run.fd, &status) == 0 && status.st_dev == run.device && status.st_ino == run.inode;
}

static void sign_journal(const struct settings *settings)
{
    struct journal_owner *owner = &journal_of_process()->owner;
    *owner = (struct journal_owner){JOURNAL_SIGNATURE, journal_boot_time(),
                                    clock_read(CLOCK_REALTIME), (uint32_t)getpid()};
    text_print(owner->version, sizeof owner->version, "%s", settings->version);
}

/* A program that has closed its standard streams must not find our file in their place. */
static void move_above_standard_streams(struct store_file *file)
{
    int moved =
        file->fd <= STDERR_FILENO ? fcntl(file->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    if (moved >= 0) {
        close(file->fd);
        file->fd = moved;
    }
}

/* The lock says that the process lives; the mapping holds it even if the descriptor is closed. The
 * file is written whole, so that a full disk cannot make a breadcrumb fault. */
static void *create(struct run_file *next, const struct settings *settings,
                    const struct store_folder *folder, struct faultline_error *error)
{
    struct store_file file;
    if (!store_file_begin_in(&file, folder, error))
        return NULL;
    move_above_standard_streams(&file);
    sign_journal(settings);
    struct stat status;
    void *mapping = mmap(NULL, JOURNAL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file.fd, 0);
    if (mapping == MAP_FAILED || flock(file.fd, LOCK_EX | LOCK_NB) != 0 ||
        !file_write_all(file.fd, journal_of_process(), JOURNAL_SIZE) ||
        fstat(file.fd, &status) != 0 ||
        !store_folder_rename(folder, file.partial_path, next->path)) {
        error_from_errno(error, "cannot create the run file in %s", settings->folder);
        if (mapping != MAP_FAILED)
            munmap(mapping, JOURNAL_SIZE);
        store_file_discard(&file);
        return NULL;
    }
    next->fd = file.fd;
    next->device = status.st_dev;
    next->inode = status.st_ino;
    return mapping;
}

bool run_file_open(const struct settings *settings, struct faultline_error *error)
{
    struct report named;
    report_generate_id(&named);
    struct run_file next = {.pid = getpid()};
    memcpy(next.id, named.id, sizeof next.id);
    text_print(next.path, sizeof next.path, "%s/%s%s", settings->folder, next.id, STORE_RUN_SUFFIX);
    void *next_spare = map_spare();
    if (next_spare == MAP_FAILED)
        return error_out_of_memory(error);
    struct store_folder folder;
    void *mapping = store_folder_open(&folder, settings->root, settings->folder, true, error)
                        ? create(&next, settings, &folder, error)
                        : NULL;
    store_folder_close(&folder);
    if (!mapping) {
        munmap(next_spare, JOURNAL_SIZE);
        return false;
    }
    run_file_close();
    run = next;
    spare = next_spare;
    replace_journal(mapping);
    return true;
}

void run_file_void(void)
{
    (void)!ftruncate(run.fd, 0);
}

void run_file_close(void)
{
    if (!spare)
        return;
    bool is_own = run.pid == getpid();
    if (is_own)
        journal_of_process()->owner.signature[0] = '\0'; /* in case it cannot be removed */
    move_journal_out();
    if (is_own)
        unlink(run.path);
    if (descriptor_is_ours())
        close(run.fd);
}

const struct run_file *run_file_take(void)
{
    if (!spare || run.pid != getpid())
        return NULL;
    if (!descriptor_is_ours()) {
        run_file_close();
        return NULL;
    }
    move_journal_out();
    return &run;
}

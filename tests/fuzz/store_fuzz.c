/* A program's folder. The input's first line is its files' names, separated by slashes, and the
 * rest is what each of them holds: so it is the ledger, a summary and an upload's record at once.
 */
#include "tests/fuzz/fuzz.h"

#include "base/macros.h"
#include "store/quota.h"
#include "store/store.h"
#include "tests/support/folder.h"
#include "uploader/queue/state.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FILE_LIMIT = 6 };

static void check_program_name(const char *product)
{
    char name[STORE_PROGRAM_SIZE];
    store_program_name(name, product, NULL);
    if (!name[0] || strchr(name, '/') || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        abort();
}

static void fill_folder(char *names, const uint8_t *bytes, size_t size)
{
    for (size_t count = 0; names && count < FILE_LIMIT; count++) {
        const char *name = strsep(&names, "/");
        if (strlen(name) > NAME_MAX || !name[strspn(name, ".")])
            continue;
        folder_write(name, bytes, size);
        if (text_ends_with(name, store_companion_suffixes[COMPANION_RETRY]))
            upload_state_read(folder_path(name), &(struct upload_state){0});
    }
}

static void check_listing(const char *wanted)
{
    struct store_scan scan;
    if (!store_scan(folder_root(), &scan, NULL) ||
        (store_find(&scan, "latest", NULL) != NULL) != (scan.count > 0))
        abort();
    store_find(&scan, wanted, &(struct faultline_error){0});
    for (size_t i = 0; i < scan.count; i++)
        if (!scan.entries[i].id[0] || access(scan.entries[i].path, F_OK) != 0)
            abort();
    store_scan_release(&scan);
}

static void check_quota(struct arena *arena)
{
    struct report report = {arena, "new"};
    folder_write("new.dmp", "", 0);
    quota_add(STORE_FOLDER_BY_PATH(folder_root()), (struct quota){2, KIB}, &report, 0);
    if (access(folder_path("new.dmp"), F_OK) != 0 || !quota_take_crash_mark(folder_root()))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const uint8_t *newline = memchr(bytes, '\n', size);
    if (!newline)
        return 0;
    struct arena arena = {.supplier = &arena_heap};
    size_t length = (size_t)(newline - bytes);
    char *names = arena_copy(&arena, bytes, length);
    check_program_name(names);
    fill_folder(names, newline + 1, size - length - 1);
    check_listing(names);
    check_quota(&arena);
    folder_empty();
    arena_release(&arena);
    return 0;
}

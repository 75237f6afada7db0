#include "cli/upload_symbols/debug_files.h"

#include "base/file.h"
#include "base/sort.h"
#include "cli/common/command.h"

#include <elf.h>
#include <errno.h>
#include <fts.h>
#include <stdlib.h>

static bool is_program_or_library(const char *path)
{
    char header[EI_NIDENT + sizeof(Elf32_Half) + 1];
    if (file_read_start(path, header, sizeof header) != sizeof header - 1)
        return false;
    char type = header[EI_NIDENT + (header[EI_DATA] == ELFDATA2MSB)];
    return memcmp(header, ELFMAG, SELFMAG) == 0 && (type == ET_EXEC || type == ET_DYN);
}

/* A build folder may hold tools that were linked without a build id, so those only get a warning.
 */
static void add_file(struct debug_files *files, const char *path, bool is_named)
{
    struct faultline_error error;
    struct debug_file file = {0};
    if (debug_file_identify(path, &file.identity, &error)) {
        file.path = arena_copy(&files->arena, path, strlen(path));
        if (ARENA_APPEND(&files->arena, files->items, files->count))
            files->items[files->count - 1] = file;
    } else if (text_ends_with(path, ".dwp")) {
        error_set(&error, FAULTLINE_ERROR_FORMAT,
                  "%s is not sent: give split DWARF to the collector with --symbols", path);
        command_fail(&error);
        files->unusable_count += is_named;
    } else if (is_named || error.status != FAULTLINE_ERROR_FORMAT || is_program_or_library(path)) {
        command_fail(&error);
        files->unusable_count += is_named || !strstr(error.message, "no build id");
    }
}

/* A dwz file goes before the files that need it, and a whole program before its stripped copy. */
static int priority(const struct debug_file_identity *file)
{
    if (file->has_dwarf && !file->has_symtab && !file->has_code)
        return 8;
    return 4 * file->has_dwarf + 2 * file->has_symtab + file->has_code;
}

static int compare_files(const void *a, const void *b)
{
    const struct debug_file *first = a, *second = b;
    int order = SORT_ORDER(priority(&second->identity), priority(&first->identity));
    return order ? order : strcmp(first->path, second->path);
}

bool debug_files_find(struct debug_files *files, const char *const *paths,
                      struct faultline_error *error)
{
    FTS *walk = fts_open((char *const *)paths, FTS_LOGICAL, NULL);
    if (!walk)
        return error_from_errno(error, "cannot read %s", paths[0]);
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        bool is_named = entry->fts_level == FTS_ROOTLEVEL;
        int info = entry->fts_info;
        if (info == FTS_DNR || info == FTS_ERR || (is_named && info == FTS_NS)) {
            errno = entry->fts_errno;
            error_from_errno(error, "cannot read %s", entry->fts_path);
            command_fail(error);
            files->unusable_count++;
        } else if (info == FTS_F || (is_named && info != FTS_D && info != FTS_DP)) {
            add_file(files, entry->fts_path, is_named);
        }
    }
    fts_close(walk);
    if (files->arena.exhausted)
        return error_out_of_memory(error);
    if (files->count > 0)
        qsort(files->items, files->count, sizeof *files->items, compare_files);
    return true;
}

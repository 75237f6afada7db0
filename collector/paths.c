#include "collector/paths.h"

#include "base/clock.h"
#include "base/text.h"
#include "report/report.h"

#include <string.h>
#include <sys/stat.h>

const char *const symbol_part_names[SYMBOL_PART_COUNT] = {"code", "names", "dwarf"};

bool path_in_store(char path[PATH_MAX], const char *root, const char *below_root,
                   struct faultline_error *error)
{
    return text_print(path, PATH_MAX, "%s/%s", root, below_root) ||
           error_set(error, FAULTLINE_ERROR_SYSTEM, "the store's path is too long");
}

/* The symbolizer and gdb read the first two names. The third only marks the second as complete. */
bool path_of_symbols(char path[PATH_MAX], const char *root, const char *build_id,
                     enum symbol_part part, struct faultline_error *error)
{
    static const char *const suffixes[SYMBOL_PART_COUNT] = {"", ".debug", ".dwarf"};
    size_t length = strspn(build_id, "0123456789abcdef");
    if (build_id[length] || length % 2 != 0 || length < 4 || length > 2 * REPORT_BUILD_ID_LIMIT)
        return error_set(error, FAULTLINE_ERROR_ARGUMENT,
                         "a build id is 2 to %d bytes in lower-case hex", REPORT_BUILD_ID_LIMIT);
    char below_root[NAME_MAX + 1];
    text_print(below_root, sizeof below_root, PATH_SYMBOLS "/.build-id/%.*s/%s%s", 2, build_id,
               build_id + 2, suffixes[part]);
    return path_in_store(path, root, below_root, error);
}

uint64_t path_symbols_time(const char *root, const char *build_id, enum symbol_part part)
{
    char path[PATH_MAX];
    struct stat status;
    return path_of_symbols(path, root, build_id, part, NULL) && stat(path, &status) == 0
               ? clock_nanoseconds(status.st_ctim)
               : 0;
}

#include "handler/launch/memory_files.h"

#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "/memfd:"
enum { DESCRIPTORS_SEARCHED = 4096 }; /* a server can have a million */

/* `link` is a module's path, and then what the kernel adds to it. NULL matches any such module. */
static bool has_module(const struct report *report, const char *link)
{
    for (size_t i = 0; i < report->module_count; i++) {
        const struct report_module *module = &report->modules[i];
        size_t length = strlen(module->path);
        /* Names can repeat, so only a build id tells the reporter which file is which. */
        if (module->build_id_size > 0 && strncmp(module->path, PREFIX, strlen(PREFIX)) == 0 &&
            (!link || (strncmp(link, module->path, length) == 0 &&
                       strcmp(link + length, " (deleted)") == 0)))
            return true;
    }
    return false;
}

size_t memory_files_find(const struct report *report, int *descriptors, size_t limit)
{
    size_t count = 0;
    if (!has_module(report, NULL))
        return 0;
    for (int fd = 0; fd < DESCRIPTORS_SEARCHED && count < limit; fd++) {
        char path[40], link[NAME_MAX + 32] = "";
        text_print(path, sizeof path, "/proc/thread-self/fd/%d", fd);
        if (fcntl(fd, F_GETFD) >= 0 && readlink(path, link, sizeof link - 1) > 0 &&
            has_module(report, link))
            descriptors[count++] = fd;
    }
    return count;
}

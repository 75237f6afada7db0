#include "render/source.h"

#include "analysis/runtime.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"

#include <string.h>
#include <sys/stat.h>

#define SOURCE_SIZE_LIMIT (64 * MIB)

static void copy_line(char line[SOURCE_LINE_LIMIT], const char *at, const char *end)
{
    struct text text = text_begin(line, SOURCE_LINE_LIMIT);
    if (end > at && end[-1] == '\r')
        end--;
    while (at < end && !text.truncated) {
        const char *tab = memchr(at, '\t', (size_t)(end - at));
        text_append_printable(&text, at, (size_t)((tab ? tab : end) - at));
        if (!tab)
            break;
        text_append(&text, "    ", 4 - text.length % 4);
        at = tab + 1;
    }
}

static bool copy_lines(struct file_view file, uint32_t line, unsigned radius,
                       struct source_excerpt *excerpt)
{
    const char *at = (const char *)file.bytes;
    size_t left = MIN(file.size, SOURCE_SIZE_LIMIT);
    excerpt->first_line = line > radius ? line - radius : 1;
    excerpt->count = 0;
    for (uint64_t number = 1; left > 0 && number <= (uint64_t)line + radius; number++) {
        const char *newline = memchr(at, '\n', left);
        size_t length = newline ? (size_t)(newline - at) : left;
        if (number >= excerpt->first_line)
            copy_line(excerpt->lines[excerpt->count++], at, at + length);
        length += newline != NULL;
        at += length;
        left -= length;
    }
    return excerpt->count > line - excerpt->first_line;
}

/* A user who names the binaries has probably checked the build out again, so that all of its files
 * look new. */
static bool changed_since_crash(const struct analysis *analysis, const struct stat *status)
{
    return clock_nanoseconds(status->st_mtim) > analysis->report->time &&
           !analysis->report->is_foreign && !analysis_options_name_files(&analysis->options);
}

static bool is_newer_than(const struct stat *source, const struct report_module *module)
{
    struct stat status;
    return module && stat(module->path, &status) == 0 &&
           clock_nanoseconds(source->st_mtim) > clock_nanoseconds(status.st_mtim);
}

enum source_result source_read(const struct analysis *analysis, const struct analysis_frame *frame,
                               unsigned radius, struct source_excerpt *excerpt)
{
    struct stat status;
    struct file_view file;
    if (analysis->options.untrusted || !frame->file || !frame->line ||
        !runtime_is_own_frame(frame) || stat(frame->file, &status) != 0 || !S_ISREG(status.st_mode))
        return SOURCE_MISSING;
    if (changed_since_crash(analysis, &status))
        return SOURCE_CHANGED;
    if (!file_map(frame->file, &file, NULL))
        return SOURCE_MISSING;
    bool found = copy_lines(file, frame->line, radius, excerpt);
    file_unmap(&file);
    excerpt->is_newer_than_module = is_newer_than(&status, frame->module);
    return found ? SOURCE_FOUND : SOURCE_MISSING;
}

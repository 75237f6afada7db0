#include "uploader/rendering.h"

#include "report/bundle/bundle.h"
#include "uploader/scratch.h"

#include <unistd.h>

bool rendering_write(const struct analysis *analysis, enum rendering rendering, FILE *out,
                     struct faultline_error *error)
{
    static const struct view_options view = {.context = true, .threads = true};
    return rendering == RENDERING_RESOLVED ? analysis_write_resolved(analysis, out, error)
           : rendering == RENDERING_JSON   ? analysis_write_json(analysis, &view, out, error)
                                           : analysis_write_text(analysis, &view, out, error);
}

bool rendering_make(const struct analysis *analysis, enum rendering rendering,
                    struct file_view *view, struct faultline_error *error)
{
    int fd = scratch_open_in_memory(error);
    if (fd < 0)
        return false;
    FILE *out = fdopen(fd, "w");
    if (!out) {
        close(fd);
        return error_out_of_memory(error);
    }
    bool made = rendering_write(analysis, rendering, out, error) &&
                (fflush(out) == 0 || error_from_errno(error, "cannot write a temporary file")) &&
                file_map_descriptor(fd, "a temporary file", view, error);
    fclose(out);
    return made;
}

bool rendering_write_bundle(const struct analysis *analysis, struct file_view dump, int fd,
                            struct faultline_error *error)
{
    struct bundle_parts parts = {.report = analysis->report, .dump = dump};
    bool written = rendering_make(analysis, RENDERING_RESOLVED, &parts.resolved, error) &&
                   rendering_make(analysis, RENDERING_JSON, &parts.json, error) &&
                   rendering_make(analysis, RENDERING_TEXT, &parts.text, error) &&
                   bundle_write(&parts, fd, error);
    file_unmap(&parts.resolved);
    file_unmap(&parts.json);
    file_unmap(&parts.text);
    return written;
}

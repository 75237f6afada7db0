#include "render/export.h"

#include "render/render.h"
#include "report/bundle/bundle.h"
#include "store/scratch.h"

#include <unistd.h>

bool export_write(const struct analysis *analysis, enum export_format format, FILE *out,
                  struct faultline_error *error)
{
    static const struct view_options view = {.context = true, .threads = true};
    return format == EXPORT_RESOLVED ? analysis_write_resolved(analysis, out, error)
           : format == EXPORT_JSON   ? render_json(analysis, &view, out, error)
                                     : render_text(analysis, &view, out, error);
}

bool export_to_memory(const struct analysis *analysis, enum export_format format,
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
    bool made = export_write(analysis, format, out, error) &&
                (fflush(out) == 0 || error_from_errno(error, "cannot write a temporary file")) &&
                file_map_descriptor(fd, "a temporary file", view, error);
    fclose(out);
    return made;
}

bool export_write_bundle(const struct analysis *analysis, struct file_view dump, int fd,
                         struct faultline_error *error)
{
    struct bundle_parts parts = {.report = analysis->report, .dump = dump};
    bool written = export_to_memory(analysis, EXPORT_RESOLVED, &parts.resolved, error) &&
                   export_to_memory(analysis, EXPORT_JSON, &parts.json, error) &&
                   export_to_memory(analysis, EXPORT_TEXT, &parts.text, error) &&
                   bundle_write(&parts, fd, error);
    file_unmap(&parts.resolved);
    file_unmap(&parts.json);
    file_unmap(&parts.text);
    return written;
}

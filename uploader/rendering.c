#include "uploader/rendering.h"

#include "uploader/scratch.h"

#include <unistd.h>

static bool write_as(const struct analysis *analysis, enum rendering rendering, FILE *out,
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
    bool made = write_as(analysis, rendering, out, error) &&
                (fflush(out) == 0 || error_from_errno(error, "cannot write a temporary file")) &&
                file_map_descriptor(fd, "a temporary file", view, error);
    fclose(out);
    return made;
}

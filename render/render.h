/* A report as text for people, and as the JSON that docs/json.md describes. */
#ifndef FAULTLINE_RENDER_RENDER_H
#define FAULTLINE_RENDER_RENDER_H

#include "render/view.h"

/* These fail if memory runs out or the stream has an error. */
bool render_text(const struct analysis *analysis, const struct view_options *view, FILE *out,
                 struct faultline_error *error);
bool render_json(const struct analysis *analysis, const struct view_options *view, FILE *out,
                 struct faultline_error *error);

#endif

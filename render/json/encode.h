/* A report as JSON values. Each function returns a new value, or NULL if memory ran out, and takes
 * over the values that it is given, which may be such a NULL. */
#ifndef FAULTLINE_RENDER_JSON_ENCODE_H
#define FAULTLINE_RENDER_JSON_ENCODE_H

#include "render/printer.h"
#include "render/view.h"

#include <jansson.h>

enum { ENCODE_VERSION = 1 }; /* changes only when a field changes its meaning or goes away */

/* Any bytes: what is not UTF-8 becomes \xNN. NULL becomes null. */
json_t *encode_text(const char *text);
/* The same, but "" becomes null too. */
json_t *encode_optional_text(const char *text);
json_t *encode_address(uint64_t address);
json_t *encode_time(uint64_t time);
json_t *encode_optional_number(uint64_t number); /* 0 becomes null */

json_t *encode_append(json_t *array, json_t *item);
json_t *encode_put(json_t *object, const char *key, json_t *value);

json_t *encode_thread(const struct analysis *analysis, const struct view_options *view,
                      const struct analysis_thread *thread);

json_t *encode_related_stacks(const struct analysis *analysis, const struct view_options *view);

/* The whole document that docs/json.md describes. */
json_t *encode_report(const struct analysis *analysis, const struct view_options *view);

/* Writes a value, indented, and a newline. */
void encode_write(struct printer *printer, json_t *value);

/* Writes an object as encode_write() does, but a piece at a time, so that a large one is never in
 * memory whole. It needs a member, and keys that need no escaping. Start it with the printer alone.
 * If memory runs out, the printer says so and the object is left open. */
struct encode_stream {
    struct printer *printer;
    bool has_members;
};
void encode_stream_members(struct encode_stream *stream, json_t *object);
void encode_stream_array(struct encode_stream *stream, const char *key, size_t count,
                         json_t *(*encode)(const void *context, size_t index), const void *context);
void encode_stream_end(struct encode_stream *stream);

/* A value on one line, to be freed, or NULL. The value stays the caller's. */
char *encode_to_string(const json_t *value);

struct encode_member {
    const char *key;  /* needs no escaping */
    const char *text; /* as for encode_text() */
};

/* An object of texts, on one line, for lists too long to build values for. It may change the
 * members. If memory runs out, it returns NULL and marks the arena exhausted. */
const char *encode_flat_object(struct arena *arena, struct encode_member *members, size_t count);

#endif

/* Bytes that grow at the end. Unlike an arena's array, it leaves no smaller copies behind. */
#ifndef FAULTLINE_SYMBOLIZER_BUFFER_H
#define FAULTLINE_SYMBOLIZER_BUFFER_H

#include "base/file.h"

/* Start one zeroed. */
struct buffer {
    uint8_t *bytes;
    size_t size, capacity;
    bool has_failed; /* memory ran out, so something is missing */
};

bool buffer_append(struct buffer *buffer, const void *bytes, size_t size);
#define BUFFER_APPEND(buffer, value) buffer_append(buffer, &(value), sizeof(value))
#define BUFFER_COUNT(buffer, type) ((buffer)->size / sizeof(type))
void buffer_release(struct buffer *buffer);

static inline struct file_view buffer_view(const struct buffer *buffer)
{
    return (struct file_view){buffer->bytes, buffer->size};
}

#endif

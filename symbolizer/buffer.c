#include "symbolizer/buffer.h"

#include "base/macros.h"

#include <stdlib.h>
#include <string.h>

bool buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (!buffer->bytes || size > buffer->capacity - buffer->size) {
        size_t capacity = MAX(2 * (buffer->size + size), 4 * KIB);
        uint8_t *grown = realloc(buffer->bytes, capacity);
        buffer->has_failed |= !grown;
        if (!grown)
            return false;
        buffer->bytes = grown;
        buffer->capacity = capacity;
    }
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    return true;
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

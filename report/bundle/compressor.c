#include "report/bundle/compressor.h"

#include "base/macros.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#define BUFFER_LIMIT (12 * MIB)

/* The fastest level. A dying process may be waiting, and libdeflate's output is then within a tenth
 * of the size that `gzip -6` gives. */
enum { LEVEL = 1 };
enum { ZLIB_MEMORY_LEVEL = 8, ZLIB_GZIP_FLAG = 16 };

static bool fail_for_memory(void)
{
    errno = ENOMEM;
    return false;
}

static bool stream(struct compressor *compressor, const void *bytes, unsigned size, int flush)
{
    z_stream *stream = &compressor->stream;
    stream->next_in = (uint8_t *)(uintptr_t)bytes;
    stream->avail_in = size;
    do {
        uint8_t output[16 * KIB];
        stream->next_out = output;
        stream->avail_out = sizeof output;
        deflate(stream, flush); /* cannot fail on a valid stream */
        unsigned produced = (unsigned)sizeof output - stream->avail_out;
        stream->next_out = NULL;
        if (produced > 0 && !compressor->write(compressor->context, output, produced))
            return false;
    } while (stream->avail_out == 0);
    return true;
}

static bool start_streaming(struct compressor *compressor)
{
    int window = compressor->gzip ? MAX_WBITS + ZLIB_GZIP_FLAG : -MAX_WBITS;
    if (deflateInit2(&compressor->stream, LEVEL, Z_DEFLATED, window, ZLIB_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return fail_for_memory();
    compressor->is_streaming = true;
    return stream(compressor, compressor->buffer, (unsigned)compressor->size, Z_NO_FLUSH);
}

static bool append_to_buffer(struct compressor *compressor, const void *bytes, unsigned size)
{
    uint8_t *grown = realloc(compressor->buffer, (size_t)compressor->size + size);
    if (!grown)
        return fail_for_memory();
    memcpy(grown + compressor->size, bytes, size);
    compressor->buffer = grown;
    return true;
}

static bool add_chunk(void *context, const void *bytes, unsigned size)
{
    struct compressor *compressor = context;
    if (!(compressor->is_streaming ? stream(compressor, bytes, size, Z_NO_FLUSH)
                                   : append_to_buffer(compressor, bytes, size)))
        return false;
    compressor->crc = libdeflate_crc32(compressor->crc, bytes, size);
    compressor->size += size;
    return true;
}

bool compressor_write(struct compressor *compressor, struct file_view bytes,
                      struct file_view mapped)
{
    if (!compressor->is_streaming && compressor->size + bytes.size > BUFFER_LIMIT &&
        !start_streaming(compressor))
        return false;
    return chunks_write(bytes, mapped, add_chunk, compressor);
}

static bool compress_buffer(const struct compressor *compressor,
                            struct libdeflate_compressor *library)
{
    size_t size = (size_t)compressor->size;
    size_t room = (compressor->gzip ? libdeflate_gzip_compress_bound
                                    : libdeflate_deflate_compress_bound)(library, size);
    uint8_t *output = malloc(room);
    if (!output)
        return fail_for_memory();
    const void *input = size > 0 ? (const void *)compressor->buffer : "";
    size_t used = (compressor->gzip ? libdeflate_gzip_compress : libdeflate_deflate_compress)(
        library, input, size, output, room);
    bool written = compressor->write(compressor->context, output, (unsigned)used);
    free(output);
    return written;
}

bool compressor_finish(struct compressor *compressor)
{
    if (compressor->is_streaming)
        return stream(compressor, NULL, 0, Z_FINISH);
    struct libdeflate_compressor *library = libdeflate_alloc_compressor(LEVEL);
    if (!library)
        return fail_for_memory();
    bool written = compress_buffer(compressor, library);
    libdeflate_free_compressor(library);
    return written;
}

void compressor_release(struct compressor *compressor)
{
    if (compressor->is_streaming)
        deflateEnd(&compressor->stream);
    free(compressor->buffer);
}

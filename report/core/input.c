#include "report/core/input.h"

#include "base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum { BUFFER_SIZE = 128 * 1024, PIPE_SIZE = 1024 * 1024, MAGIC_SIZE = 4 };
#define XZ_MEMORY_LIMIT (128 * MIB) /* as for zstd by default; `xz -9` needs half of it */

struct buffer {
    size_t start, end; /* of the bytes that have not been used */
    uint8_t bytes[BUFFER_SIZE];
};

struct core_input {
    int fd;
    const char *name;
    uint64_t position;
    bool has_ended, has_failed;
    struct faultline_error error;

    const struct format *format; /* NULL if it is not compressed */
    ZSTD_DCtx *zstd;
    lzma_stream xz;
    LZ4F_dctx *lz4;
    struct buffer raw, decoded;
};

struct format {
    char magic[MAGIC_SIZE + 1];
    bool (*begin)(struct core_input *input); /* fails only if memory ran out */
    /* Fills the empty `decoded` from `raw`. Returns NULL, or what is wrong. */
    const char *(*decode)(struct core_input *input);
};

static bool begin_zstd(struct core_input *input)
{
    return (input->zstd = ZSTD_createDCtx()) != NULL;
}

static const char *decode_zstd(struct core_input *input)
{
    ZSTD_inBuffer from = {input->raw.bytes, input->raw.end, input->raw.start};
    ZSTD_outBuffer to = {input->decoded.bytes, BUFFER_SIZE};
    size_t result = ZSTD_decompressStream(input->zstd, &to, &from);
    input->raw.start = from.pos;
    input->decoded.end = to.pos;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

static bool begin_xz(struct core_input *input)
{
    return lzma_stream_decoder(&input->xz, XZ_MEMORY_LIMIT, LZMA_CONCATENATED) == LZMA_OK;
}

static const char *decode_xz(struct core_input *input)
{
    lzma_stream *xz = &input->xz;
    xz->next_in = input->raw.bytes + input->raw.start;
    xz->avail_in = input->raw.end - input->raw.start;
    xz->next_out = input->decoded.bytes;
    xz->avail_out = BUFFER_SIZE;
    lzma_ret result = lzma_code(xz, LZMA_RUN);
    input->raw.start = input->raw.end - xz->avail_in;
    input->decoded.end = BUFFER_SIZE - xz->avail_out;
    if (result == LZMA_OK || result == LZMA_BUF_ERROR)
        return NULL;
    return result == LZMA_MEM_ERROR || result == LZMA_MEMLIMIT_ERROR ? "it needs too much memory"
                                                                     : "the xz data is damaged";
}

static bool begin_lz4(struct core_input *input)
{
    return !LZ4F_isError(LZ4F_createDecompressionContext(&input->lz4, LZ4F_VERSION));
}

static const char *decode_lz4(struct core_input *input)
{
    size_t made = BUFFER_SIZE, used = input->raw.end - input->raw.start;
    size_t result = LZ4F_decompress(input->lz4, input->decoded.bytes, &made,
                                    input->raw.bytes + input->raw.start, &used, NULL);
    input->raw.start += used;
    input->decoded.end = made;
    return LZ4F_isError(result) ? LZ4F_getErrorName(result) : NULL;
}

static const struct format *find_format(const uint8_t *bytes, size_t size)
{
    static const struct format formats[] = {
        {"\x28\xb5\x2f\xfd", begin_zstd, decode_zstd},
        {"\xfd\x37\x7a\x58", begin_xz, decode_xz},
        {"\x04\x22\x4d\x18", begin_lz4, decode_lz4},
    };
    for (size_t i = 0; size >= MAGIC_SIZE && i < COUNT(formats); i++) {
        if (memcmp(bytes, formats[i].magic, MAGIC_SIZE) == 0)
            return &formats[i];
    }
    return NULL;
}

bool core_input_is_compressed(const uint8_t *bytes, size_t size)
{
    return find_format(bytes, size) != NULL;
}

/* Adds to the raw buffer. Returns false at the end, or on failure. */
static bool read_more(struct core_input *input)
{
    struct buffer *raw = &input->raw;
    if (raw->start == raw->end)
        raw->start = raw->end = 0;
    ssize_t size =
        TEMP_FAILURE_RETRY(read(input->fd, raw->bytes + raw->end, BUFFER_SIZE - raw->end));
    if (size < 0)
        input->has_failed = !error_from_errno(&input->error, "cannot read %s", input->name);
    raw->end += (size_t)MAX(size, 0);
    return size > 0;
}

/* A decoder can have output left when its input is used up, so it is asked before each read. */
static bool decode_more(struct core_input *input)
{
    input->decoded.start = 0;
    do {
        const char *problem = input->format->decode(input);
        if (problem) {
            input->has_failed = true;
            return error_set(&input->error, FAULTLINE_ERROR_FORMAT, "cannot decompress %s: %s",
                             input->name, problem);
        }
    } while (input->decoded.end == 0 && (input->raw.start < input->raw.end || read_more(input)));
    return input->decoded.end > 0;
}

struct core_input *core_input_open(int fd, const char *name)
{
    struct core_input *input = calloc(1, sizeof *input);
    if (!input)
        return NULL;
    input->fd = fd;
    input->name = name;
    fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE); /* if it is a pipe, its two ends take turns less often */
    while (input->raw.end < MAGIC_SIZE && read_more(input))
        continue;
    input->format = find_format(input->raw.bytes, input->raw.end);
    if (input->format && !input->format->begin(input))
        input->has_failed = !error_out_of_memory(&input->error);
    return input;
}

uint64_t core_input_read(struct core_input *input, void *buffer, uint64_t size)
{
    struct buffer *from = input->format ? &input->decoded : &input->raw;
    uint64_t done = 0;
    while (done < size && !input->has_ended && !input->has_failed) {
        if (from->start == from->end && !(input->format ? decode_more : read_more)(input)) {
            input->has_ended = true;
            break;
        }
        size_t part = (size_t)MIN(size - done, from->end - from->start);
        if (buffer)
            memcpy((uint8_t *)buffer + done, from->bytes + from->start, part);
        from->start += part;
        done += part;
    }
    input->position += done;
    return done;
}

uint64_t core_input_position(const struct core_input *input)
{
    return input->position;
}

bool core_input_close(struct core_input *input, struct faultline_error *error)
{
    bool has_failed = input->has_failed;
    if (has_failed && error)
        *error = input->error;
    ZSTD_freeDCtx(input->zstd);
    lzma_end(&input->xz);
    LZ4F_freeDecompressionContext(input->lz4);
    free(input);
    return !has_failed;
}

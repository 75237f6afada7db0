#include "collector/intake/body.h"

#include "base/macros.h"
#include "collector/headers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };

static bool check_size(struct body *body, uint64_t size, uint64_t limit, const char *what)
{
    return size <= limit ||
           REFUSE(body->refusal, MHD_HTTP_CONTENT_TOO_LARGE,
                  "the %s is larger than the limit of %" PRIu64 " MiB", what, limit / MIB);
}

bool body_begin(struct body *body, struct MHD_Connection *connection)
{
    const char *length = http_header(connection, "Content-Length");
    if (length && !check_size(body, strtoull(length, NULL, 10), body->limits->body, "body"))
        return false;

    const char *encoding = http_header(connection, "Content-Encoding");
    if (!encoding || strcasecmp(encoding, "identity") == 0)
        return true;
    if (strcasecmp(encoding, "gzip") != 0 && strcasecmp(encoding, "x-gzip") != 0)
        return REFUSE(body->refusal, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                      "the only Content-Encoding that is accepted is gzip");
    body->gzipped = inflateInit2(&body->stream, GZIP_WINDOW_BITS) == Z_OK;
    return body->gzipped || refusal_out_of_memory(body->refusal);
}

static bool inflate_piece(struct body *body)
{
    char piece[32 * KIB];
    z_stream *stream = &body->stream;
    stream->next_out = (Bytef *)piece;
    stream->avail_out = sizeof piece;
    int result = inflate(stream, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR)
        return refusal_out_of_memory(body->refusal);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return REFUSE(body->refusal, MHD_HTTP_BAD_REQUEST, "the gzipped body is damaged: %s",
                      stream->msg ? stream->msg : zError(result));

    size_t size = sizeof piece - stream->avail_out;
    stream->next_out = NULL;
    body->inflated += size;
    body->in_member = result != Z_STREAM_END;
    if (!body->in_member)
        inflateReset(stream); /* another member may follow */
    return check_size(body, body->inflated, body->limits->inflated, "inflated body") &&
           body->consume(body->context, piece, size);
}

bool body_receive(struct body *body, const char *bytes, size_t size)
{
    body->received += size;
    if (!check_size(body, body->received, body->limits->body, "body"))
        return false;
    if (!body->gzipped)
        return body->consume(body->context, bytes, size);

    body->stream.next_in = (const Bytef *)bytes;
    body->stream.avail_in = (uInt)size;
    do {
        if (!inflate_piece(body))
            return false;
    } while (body->stream.avail_in > 0 || (body->in_member && body->stream.avail_out == 0));
    return true;
}

bool body_end(struct body *body)
{
    return !body->in_member ||
           REFUSE(body->refusal, MHD_HTTP_BAD_REQUEST, "the gzipped body is cut off");
}

void body_release(struct body *body)
{
    if (body->gzipped)
        inflateEnd(&body->stream);
}

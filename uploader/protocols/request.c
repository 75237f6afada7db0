#include "uploader/protocols/request.h"

#include "base/text.h"
#include "report/bundle/chunks.h"
#include "store/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void fail(struct request *request)
{
    if (!request->failed)
        error_from_errno(request->error, "cannot write the request");
    request->failed = true;
}

static void notify(const struct request *request, const char *name, const char *text, size_t size)
{
    if (request->observer)
        request->observer->on_part(request->observer->context, name, text, size);
}

static bool begin_gzip(struct request *request)
{
    if (request->failed || request->gzip)
        return !request->failed;
    int copy = fcntl(request->body, F_DUPFD_CLOEXEC, 0);
    request->gzip = gzdopen(copy, "wb");
    request->gzipped = true;
    if (!request->gzip)
        fail(request);
    if (!request->gzip && copy >= 0)
        close(copy);
    return !request->failed;
}

static bool compress_chunk(void *gzip, const void *bytes, unsigned size)
{
    return gzwrite(gzip, bytes, size) > 0;
}

static void append(struct request *request, struct file_view bytes)
{
    if (begin_gzip(request) &&
        !chunks_write(bytes, request->outgoing->dump, compress_chunk, request->gzip))
        fail(request);
}

void request_print(struct request *request, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (begin_gzip(request) && gzvprintf(request->gzip, format, arguments) <= 0)
        fail(request);
    va_end(arguments);
}

void request_add_text(struct request *request, const char *name, const char *text)
{
    if (!text) {
        errno = ENOMEM;
        fail(request);
        return;
    }
    append(request, (struct file_view){(const uint8_t *)text, strlen(text)});
    notify(request, name, text, 0);
}

void request_add_file(struct request *request, const char *name, struct file_view content)
{
    append(request, content);
    notify(request, name, NULL, content.size);
}

void request_set_bundle(struct request *request)
{
    text_print(request->content_type, sizeof request->content_type, "application/zip");
    request->failed = !outgoing_write_bundle(request->outgoing, request->body, request->error);
    notify(request, "zip",
           "the minidump, its attachments, and its frames with their function names and "
           "source paths as JSON and text",
           0);
}

bool request_build(struct request *request, const struct outgoing_report *outgoing,
                   void (*write_request)(struct request *), const struct request_observer *observer,
                   struct faultline_error *error)
{
    *request = (struct request){
        .outgoing = outgoing, .method = "POST", .observer = observer, .error = error};
    request->body = scratch_open(outgoing->options.scratch_beside, outgoing->dump.size, error);
    if (request->body < 0)
        return false;
    write_request(request);
    if (request->gzip && gzclose(request->gzip) != Z_OK)
        fail(request);
    request->gzip = NULL;
    request->size = (uint64_t)lseek(request->body, 0, SEEK_END);
    return !request->failed;
}

void request_release(struct request *request)
{
    if (request->body >= 0)
        close(request->body);
}

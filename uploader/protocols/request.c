#include "uploader/protocols/request.h"

#include "base/text.h"
#include "store/scratch.h"

#include <errno.h>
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

static void append(struct request *request, struct file_view bytes)
{
    request->gzipped = true;
    if (!request->failed &&
        !compressor_write(&request->compressor, bytes, request->outgoing->source))
        fail(request);
}

void request_print(struct request *request, const char *format, ...)
{
    char bytes[8 * NAME_SIZE];
    struct text text = TEXT_IN(bytes);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    append(request, (struct file_view){(const uint8_t *)bytes, text.length});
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
    request->body = scratch_open(outgoing->options.scratch_beside, outgoing->source.size, error);
    if (request->body < 0)
        return false;
    request->compressor =
        (struct compressor){.gzip = true, .write = chunk_write_to_fd, .context = &request->body};
    write_request(request);
    if (request->gzipped && !request->failed && !compressor_finish(&request->compressor))
        fail(request);
    compressor_release(&request->compressor);
    request->size = (uint64_t)lseek(request->body, 0, SEEK_END);
    return !request->failed;
}

void request_release(struct request *request)
{
    if (request->body >= 0)
        close(request->body);
}

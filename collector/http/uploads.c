/* The route that receives reports. */
#include "collector/http/handlers.h"
#include "collector/intake/upload.h"

static void *begin(struct request *request)
{
    const struct services *services = request->services;
    return upload_begin(services->inbox, &services->options->limits, request->connection,
                        &request->refusal);
}

static bool receive(void *upload, const char *bytes, size_t size)
{
    return upload_receive(upload, bytes, size);
}

static void release(void *upload)
{
    upload_free(upload);
}

const struct body_reader upload_reader = {begin, receive, release, .seconds = 600};

enum MHD_Result handle_upload(struct request *request)
{
    char id[REPORT_ID_SIZE], line[REPORT_ID_SIZE + 8];
    if (!upload_finish(request->body, id))
        return http_refuse(request->connection, &request->refusal);
    indexer_wake(request->services->indexer);
    text_print(line, sizeof line, "CrashID=%s", id);
    return http_reply_line(request->connection, MHD_HTTP_OK, line);
}

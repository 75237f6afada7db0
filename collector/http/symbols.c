/* The routes that receive debug files, and that serve them by the debuginfod protocol. */
#include "collector/http/handlers.h"
#include "collector/intake/symbol_upload.h"
#include "collector/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static void release(void *upload)
{
    symbol_upload_release(upload);
    free(upload);
}

static void *begin(struct request *request)
{
    const struct services *services = request->services;
    struct symbol_upload *upload = malloc(sizeof *upload);
    if (!upload) {
        refusal_out_of_memory(&request->refusal);
        return NULL;
    }
    if (symbol_upload_begin(upload, services->inbox, &services->options->limits,
                            request->wildcards[0], request->connection, &request->refusal))
        return upload;
    release(upload);
    return NULL;
}

static bool receive(void *context, const char *bytes, size_t size)
{
    struct symbol_upload *upload = context;
    return body_receive(&upload->body, bytes, size);
}

const struct body_reader symbol_reader = {begin, receive, release, .seconds = 3600};

enum MHD_Result handle_symbol_status(struct request *request)
{
    const char *root = request->services->options->root, *build_id = request->wildcards[0];
    char path[PATH_MAX];
    if (!path_of_symbols(path, root, build_id, SYMBOL_CODE, &request->refusal.error))
        return http_refuse(request->connection, &request->refusal);
    json_t *status = json_pack("{s:s, s:I}", "build_id", build_id, "size_limit",
                               (json_int_t)request->services->options->limits.symbol_file);
    for (enum symbol_part part = 0; part < SYMBOL_PART_COUNT; part++)
        json_object_set_new(status, symbol_part_names[part],
                            json_boolean(path_symbols_time(root, build_id, part)));
    if (!status)
        refusal_out_of_memory(&request->refusal);
    return http_reply_json(request->connection, status, &request->refusal);
}

/* Indexing has slots of its own, so that a release's uploads do not keep pages waiting. */
enum MHD_Result handle_symbol_upload(struct request *request)
{
    struct services *services = request->services;
    TEMP_FAILURE_RETRY(sem_wait(&services->indexing_slots));
    bool stored = symbol_upload_finish(request->body, services->analyzer);
    sem_post(&services->indexing_slots);
    if (!stored)
        return http_refuse(request->connection, &request->refusal);
    indexer_wake(services->indexer);
    return handle_symbol_status(request);
}

/* Sources and single sections are not served. A client takes 404 to mean that. */
enum MHD_Result handle_debuginfod(struct request *request)
{
    const char *kind = request->wildcards[1];
    bool is_code = strcmp(kind, "executable") == 0;
    char path[PATH_MAX];
    if (!is_code && strcmp(kind, "debuginfo") != 0)
        return http_reply_line(request->connection, MHD_HTTP_NOT_FOUND,
                               "only debuginfo and executable are served");
    if (!path_of_symbols(path, request->services->options->root, request->wildcards[0],
                         is_code ? SYMBOL_CODE : SYMBOL_DWARF, &request->refusal.error))
        return http_refuse(request->connection, &request->refusal);
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0)
        return http_reply_file(request->connection, fd, "application/octet-stream", NULL);
    if (errno == ENOENT)
        return http_reply_line(request->connection, MHD_HTTP_NOT_FOUND,
                               "no such file has been uploaded");
    error_from_errno(&request->refusal.error, "cannot open %s", path);
    return http_refuse(request->connection, &request->refusal);
}

/* The routes about one report: its row in the index, and its files. */
#include "base/macros.h"
#include "collector/http/handlers.h"
#include "collector/paths.h"
#include "collector/query/queries.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct download {
    const char *name, *type;
    const char *suffix; /* NULL for a file that a browser shows instead of saving it */
};

static const struct download downloads[] = {
    {"report.json", HTTP_JSON},
    {"report.txt", HTTP_TEXT},
    {"report.zip", "application/zip", ".zip"},
    {"report.dmp", "application/x-dmp", ".dmp"},
};

static json_t *find_report(struct request *request)
{
    struct index *index = request->services->index;
    const struct catalog *catalog = index_lock(index);
    uint32_t report;
    size_t count = query_find_reports(catalog, request->wildcards[0], &report);
    json_t *row = count == 1 ? query_report(catalog, report) : NULL;
    index_unlock(index);
    if (count != 1)
        REFUSE(&request->refusal, MHD_HTTP_NOT_FOUND, "%s report has that id",
               count ? "more than one" : "no");
    else if (!row)
        refusal_out_of_memory(&request->refusal);
    return row;
}

static int run_analyzer(struct request *request, const char *format, const char *path)
{
    struct services *services = request->services;
    int fd;
    TEMP_FAILURE_RETRY(sem_wait(&services->analyzer_slots));
    enum analyzer_outcome outcome =
        analyzer_run(services->analyzer, format, &path, 1, &fd, &request->refusal.error);
    sem_post(&services->analyzer_slots);
    if (outcome != ANALYZER_FAILED)
        return fd;
    close(fd);
    request->refusal.status = MHD_HTTP_UNPROCESSABLE_CONTENT;
    return -1;
}

static int open_download(struct request *request, const json_t *row, const char *name)
{
    struct refusal *refusal = &request->refusal;
    char path[PATH_MAX];
    if (!path_in_store(path, request->services->options->root, row_text(row, "path"),
                       &refusal->error))
        return -1;
    if (access(path, F_OK) != 0) {
        REFUSE(refusal, MHD_HTTP_NOT_FOUND, "the report has been removed");
        return -1;
    }
    if (strcmp(name, "report.dmp") != 0)
        return run_analyzer(request, name, path);
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        error_from_errno(&refusal->error, "cannot open %s", path);
    return fd;
}

static enum MHD_Result serve_download(struct request *request, const struct download *download)
{
    json_t *row = find_report(request);
    int fd = row ? open_download(request, row, download->name) : -1;
    char default_name[NAME_MAX + 1];
    const char *file_name = http_parameter(request->connection, "name");
    if (row && !file_name && download->suffix) {
        text_print(default_name, sizeof default_name, "%s%s", row_text(row, "id"),
                   download->suffix);
        file_name = default_name;
    }
    json_decref(row);
    return fd < 0 ? http_refuse(request->connection, &request->refusal)
                  : http_reply_file(request->connection, fd, download->type, file_name);
}

enum MHD_Result handle_report(struct request *request)
{
    return http_reply_json(request->connection, find_report(request), &request->refusal);
}

enum MHD_Result handle_report_file(struct request *request)
{
    for (size_t i = 0; i < COUNT(downloads); i++)
        if (strcmp(request->wildcards[1], downloads[i].name) == 0)
            return serve_download(request, &downloads[i]);
    return http_reply_line(request->connection, MHD_HTTP_NOT_FOUND, "there is no such file");
}

enum MHD_Result handle_attachment(struct request *request)
{
    char name[2 * NAME_MAX];
    text_print(name, sizeof name, "attachments/%s", request->wildcards[1]);
    return serve_download(request, &(struct download){name, "application/octet-stream", ".bin"});
}

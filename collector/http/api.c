#include "collector/http/api.h"

#include "base/macros.h"
#include "collector/index/queries.h"
#include "collector/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_LIMIT = 50, DEFAULT_DAYS = 30 };

static enum MHD_Result reply_failure(struct MHD_Connection *connection, struct refusal *refusal)
{
    if (!refusal->status)
        refusal_from_error(refusal);
    return http_refuse(connection, refusal);
}

/* Takes the value. NULL stands for the failure that the refusal holds. */
static enum MHD_Result reply_json(struct MHD_Connection *connection, json_t *value,
                                  struct refusal *refusal)
{
    if (!value)
        return reply_failure(connection, refusal);
    char *text = json_dumps(value, JSON_COMPACT);
    json_decref(value);
    struct MHD_Response *response =
        text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY) : NULL;
    free(text);
    return http_reply(connection, MHD_HTTP_OK, response, HTTP_JSON, NULL);
}

static bool read_number(struct MHD_Connection *connection, const char *name, uint64_t least,
                        uint64_t most, int64_t *value, struct refusal *refusal)
{
    const char *text = http_argument(connection, name);
    uint64_t number;
    if (!text)
        return true;
    if (!text_parse_number(&text, text + strlen(text), 10, &number) || *text || number < least ||
        number > most)
        return REFUSE(refusal, MHD_HTTP_BAD_REQUEST,
                      "%s must be a number from %" PRIu64 " to %" PRIu64, name, least, most);
    *value = (int64_t)number;
    return true;
}

static bool read_text(struct MHD_Connection *connection, const char *name, const char **value,
                      struct refusal *refusal)
{
    *value = http_argument(connection, name);
    json_t *checked = json_string(*value ? *value : "");
    json_decref(checked);
    return checked || REFUSE(refusal, MHD_HTTP_BAD_REQUEST, "%s is not UTF-8", name);
}

static bool read_sort(struct MHD_Connection *connection, const char **sort, struct refusal *refusal)
{
    *sort = http_argument(connection, "sort");
    return !*sort || strcmp(*sort, "count") == 0 || strcmp(*sort, "last_seen") == 0 ||
           strcmp(*sort, "first_seen") == 0 ||
           REFUSE(refusal, MHD_HTTP_BAD_REQUEST, "sort must be count, last_seen or first_seen");
}

static enum MHD_Result serve_listing(struct api *api, struct MHD_Connection *connection,
                                     __typeof__(query_groups) *list)
{
    struct refusal refusal = {0};
    struct query_filter filter = {.limit = DEFAULT_LIMIT, .days = DEFAULT_DAYS, .now = time(NULL)};
    bool valid = read_text(connection, "signature", &filter.signature, &refusal) &&
                 read_text(connection, "product", &filter.product, &refusal) &&
                 read_text(connection, "version", &filter.version, &refusal) &&
                 read_text(connection, "search", &filter.search, &refusal) &&
                 read_sort(connection, &filter.sort, &refusal) &&
                 read_number(connection, "offset", 0, INT32_MAX, &filter.offset, &refusal) &&
                 read_number(connection, "limit", 1, LISTING_LIMIT, &filter.limit, &refusal) &&
                 read_number(connection, "days", 1, LISTING_DAY_LIMIT, &filter.days, &refusal);
    json_t *listed = valid ? list(&api->inbox->index.reader, &filter, &refusal.error) : NULL;
    return reply_json(connection, listed, &refusal);
}

/* A report's files. One without a suffix is shown, not saved. */
static const struct download {
    const char *name, *type, *suffix;
} downloads[] = {
    {"report.json", HTTP_JSON},
    {"report.txt", HTTP_TEXT},
    {"report.zip", "application/zip", ".zip"},
    {"report.dmp", "application/x-dmp", ".dmp"},
    {"attachments/", "application/octet-stream", ".bin"},
};

static const struct download *find_download(const char *name)
{
    for (size_t i = 0; i < COUNT(downloads); i++) {
        size_t length = strlen(downloads[i].name);
        if (strncmp(name, downloads[i].name, length) == 0 &&
            (name[length - 1] == '/') == (name[length] != '\0'))
            return &downloads[i];
    }
    return NULL;
}

static int open_download(struct api *api, const char *path, const char *name,
                         struct refusal *refusal)
{
    int fd;
    if (strcmp(name, "report.dmp") == 0) {
        fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0)
            error_from_errno(&refusal->error, "cannot open %s", path);
        return fd;
    }
    TEMP_FAILURE_RETRY(sem_wait(&api->analyzer_slots));
    enum analyzer_outcome outcome =
        analyzer_run(api->analyzer, name, &path, 1, &fd, &refusal->error);
    sem_post(&api->analyzer_slots);
    if (outcome != ANALYZER_FAILED)
        return fd;
    close(fd);
    refusal->status = MHD_HTTP_UNPROCESSABLE_CONTENT;
    return -1;
}

static enum MHD_Result serve_download(struct api *api, struct MHD_Connection *connection,
                                      const json_t *row, const char *name)
{
    const struct download *download = find_download(name);
    struct refusal refusal = {0};
    char path[PATH_MAX];
    if (!inbox_path(api->inbox, path, row_text(row, "path"), &refusal.error))
        return reply_failure(connection, &refusal);
    if (!download || access(path, F_OK) != 0)
        return http_reply_line(connection, MHD_HTTP_NOT_FOUND, "there is no such file");
    int fd = open_download(api, path, name, &refusal);
    if (fd < 0)
        return reply_failure(connection, &refusal);

    off_t size = lseek(fd, 0, SEEK_END);
    struct MHD_Response *response =
        size < 0 ? NULL : MHD_create_response_from_fd64((uint64_t)size, fd);
    if (!response)
        close(fd);
    char usual_name[NAME_MAX + 1];
    const char *saved_name = http_argument(connection, "name");
    if (!saved_name && download->suffix) {
        text_print(usual_name, sizeof usual_name, "%s%s", row_text(row, "id"), download->suffix);
        saved_name = usual_name;
    }
    return http_reply(connection, MHD_HTTP_OK, response, download->type, saved_name);
}

static enum MHD_Result serve_report(struct api *api, struct MHD_Connection *connection,
                                    const char *path)
{
    struct refusal refusal = {0};
    char id[NAME_MAX + 1];
    const char *rest = strchrnul(path, '/');
    text_print(id, sizeof id, "%.*s", (int)(rest - path), path);
    json_t *rows = index_find(&api->inbox->index, id, &refusal.error);
    json_t *row = json_array_get(rows, 0);
    if (rows && json_array_size(rows) != 1)
        REFUSE(&refusal, MHD_HTTP_NOT_FOUND, "%s report has that id", row ? "more than one" : "no");
    enum MHD_Result result = json_array_size(rows) != 1 ? reply_failure(connection, &refusal)
                             : *rest ? serve_download(api, connection, row, rest + 1)
                                     : reply_json(connection, json_incref(row), &refusal);
    json_decref(rows);
    return result;
}

enum MHD_Result api_serve(struct api *api, struct MHD_Connection *connection, const char *path)
{
    static const char report[] = "reports/";
    struct faultline_error error;
    if (!index_commit(&api->inbox->index, &error))
        log_error(&error); /* what was committed before can still be read */
    if (strcmp(path, "groups") == 0)
        return serve_listing(api, connection, query_groups);
    if (strcmp(path, "reports") == 0)
        return serve_listing(api, connection, query_reports);
    if (strncmp(path, report, strlen(report)) == 0)
        return serve_report(api, connection, path + strlen(report));
    return http_reply_line(connection, MHD_HTTP_NOT_FOUND, "there is no such page");
}

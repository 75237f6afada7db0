/* The route that changes a group's triage. */
#include "base/macros.h"
#include "collector/http/handlers.h"
#include "collector/index/triage.h"

#include <stdlib.h>
#include <string.h>

#define BODY_LIMIT (64 * KIB)

struct small_body {
    struct refusal *refusal;
    size_t size;
    char bytes[BODY_LIMIT];
};

static void *begin(struct request *request)
{
    struct small_body *body = calloc(1, sizeof *body);
    if (body)
        body->refusal = &request->refusal;
    else
        refusal_out_of_memory(&request->refusal);
    return body;
}

static bool receive(void *context, const char *bytes, size_t size)
{
    struct small_body *body = context;
    if (size > BODY_LIMIT - body->size)
        return REFUSE(body->refusal, MHD_HTTP_CONTENT_TOO_LARGE,
                      "the body is larger than the limit of %zu KiB", BODY_LIMIT / KIB);
    memcpy(body->bytes + body->size, bytes, size);
    body->size += size;
    return true;
}

const struct body_reader small_body_reader = {begin, receive, free, .seconds = 60};

static bool change_group(struct request *request, const json_t *changes)
{
    struct index *index = request->services->index;
    pthread_rwlock_rdlock(&index->upkeep_lock);
    struct catalog *catalog = index_lock(index);
    uint32_t group = pool_find(&catalog->groups, request->wildcards[0]);
    bool changed =
        group != POOL_ABSENT &&
                catalog_group(catalog, catalog_resolve_group(catalog, group))->stored_count > 0
            ? triage_change(&index->history, catalog, group, changes, &request->refusal.error)
            : REFUSE(&request->refusal, MHD_HTTP_NOT_FOUND, NO_SUCH_GROUP);
    index_unlock(index);
    pthread_rwlock_unlock(&index->upkeep_lock);
    return changed;
}

enum MHD_Result handle_group_change(struct request *request)
{
    const struct small_body *body = request->body;
    json_error_t parsed;
    json_t *changes = json_loadb(body->bytes, body->size, JSON_REJECT_DUPLICATES, &parsed);
    bool changed = changes ? change_group(request, changes)
                           : REFUSE(&request->refusal, MHD_HTTP_BAD_REQUEST,
                                    "the body is not JSON: %s", parsed.text);
    json_decref(changes);
    return changed ? handle_group(request) : http_refuse(request->connection, &request->refusal);
}

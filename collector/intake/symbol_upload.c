#include "collector/intake/symbol_upload.h"

#include "collector/log.h"
#include "collector/paths.h"
#include "symbolizer/debug_file.h"

#include <fts.h>
#include <stdio.h>
#include <unistd.h>

static bool consume(void *context, const char *bytes, size_t size)
{
    struct symbol_upload *upload = context;
    return spool_file_append(&upload->file, bytes, size, upload->body.refusal);
}

bool symbol_upload_begin(struct symbol_upload *upload, struct inbox *inbox,
                         const struct collector_limits *limits, const char *build_id,
                         struct MHD_Connection *connection, struct refusal *refusal)
{
    *upload = (struct symbol_upload){
        .inbox = inbox,
        .build_id = build_id,
        .limits = {.body = limits->symbol_file, .inflated = limits->symbol_file},
        .body = {&upload->limits, refusal, consume, upload},
        .file = {&inbox->symbol_spool},
    };
    char path[PATH_MAX];
    return (path_of_symbols(path, inbox->root, build_id, SYMBOL_CODE, &refusal->error) ||
            refusal_from_error(refusal)) &&
           body_begin(&upload->body, connection) && spool_file_open(&upload->file, refusal);
}

/* Returns the analyzer's answer about a file, or NULL. */
static json_t *ask(const struct analyzer *analyzer, const char *format, const char *path,
                   enum analyzer_outcome *outcome, struct faultline_error *error)
{
    int fd;
    *outcome = analyzer_run(analyzer, format, &path, 1, &fd, error);
    json_t *answer =
        *outcome == ANALYZER_DONE && lseek(fd, 0, SEEK_SET) == 0 ? json_loadfd(fd, 0, NULL) : NULL;
    if (*outcome == ANALYZER_DONE && !answer)
        error_set(error, FAULTLINE_ERROR_FORMAT, "the symbolizer gave no answer");
    if (fd >= 0)
        close(fd);
    return answer;
}

/* The client is told the cause, but not the file's path on the server. */
static bool refuse_file(struct symbol_upload *upload, enum analyzer_outcome outcome,
                        const struct faultline_error *cause)
{
    struct refusal *refusal = upload->body.refusal;
    if (outcome == ANALYZER_NOT_RUN) {
        refusal->error = *cause;
        return refusal_from_error(refusal);
    }
    const char *path = upload->file.file.partial_path, *message = cause->message,
               *found = strstr(message, path);
    if (!found)
        return REFUSE(refusal, MHD_HTTP_BAD_REQUEST, "%s", message);
    return REFUSE(refusal, MHD_HTTP_BAD_REQUEST, "%.*sthe file%s", (int)(found - message), message,
                  found + strlen(path));
}

static bool identify(struct symbol_upload *upload, const struct analyzer *analyzer,
                     bool has[SYMBOL_PART_COUNT], bool *is_shared)
{
    struct refusal *refusal = upload->body.refusal;
    struct faultline_error cause;
    enum analyzer_outcome outcome;
    json_t *answer = ask(analyzer, "identify", upload->file.file.partial_path, &outcome, &cause);
    if (!answer)
        return refuse_file(upload, outcome, &cause);
    for (enum symbol_part part = 0; part < SYMBOL_PART_COUNT; part++)
        has[part] = json_is_true(json_object_get(answer, symbol_part_names[part]));
    *is_shared = json_is_true(json_object_get(answer, "is_shared"));
    const char *build_id = row_text(answer, "build_id");
    bool is_right = strcmp(build_id, upload->build_id) == 0 ||
                    REFUSE(refusal, MHD_HTTP_BAD_REQUEST, "the file's build id is %s, not %s",
                           build_id, upload->build_id);
    json_decref(answer);
    return is_right && (has[SYMBOL_CODE] || has[SYMBOL_NAMES] ||
                        REFUSE(refusal, MHD_HTTP_BAD_REQUEST,
                               "the file has no code, symbols or debug information"));
}

/* A file that passes a limit while it is indexed is still of use, though slower to search. */
static bool make_index(struct symbol_upload *upload, const struct analyzer *analyzer)
{
    struct faultline_error cause;
    enum analyzer_outcome outcome;
    json_t *answer = ask(analyzer, "index", upload->file.file.partial_path, &outcome, &cause);
    bool is_usable =
        answer || (outcome == ANALYZER_FAILED && cause.status == FAULTLINE_ERROR_LIMIT);
    const char *problem = answer ? row_text(answer, "problem") : cause.message;
    if (is_usable && problem)
        log_line("the symbols of %s have no index: %s", upload->build_id, problem);
    json_decref(answer);
    return is_usable || refuse_file(upload, outcome, &cause);
}

static bool add_suffix(char result[PATH_MAX], const char *path, const char *suffix,
                       struct faultline_error *error)
{
    return text_print(result, PATH_MAX, "%s%s", path, suffix) ||
           error_set(error, FAULTLINE_ERROR_SYSTEM, "the store's path is too long");
}

/* Gives the file another name, in place of any file that has it. */
static bool link_over(const char *from, const char *to, struct faultline_error *error)
{
    char temporary[PATH_MAX];
    return add_suffix(temporary, from, ".link", error) &&
           ((link(from, temporary) == 0 && rename(temporary, to) == 0) ||
            error_from_errno(error, "cannot create %s", to));
}

static bool move_index(const char *from, const char *to, struct faultline_error *error)
{
    char old_path[PATH_MAX], new_path[PATH_MAX];
    if (!add_suffix(old_path, from, DEBUG_FILE_INDEX_SUFFIX, error) ||
        !add_suffix(new_path, to, DEBUG_FILE_INDEX_SUFFIX, error))
        return false;
    if (rename(old_path, new_path) != 0)
        unlink(new_path); /* that of an earlier file */
    return true;
}

/* A file replaces an earlier one, unless that had DWARF and this one has only names. */
static bool commit(struct symbol_upload *upload, bool has[SYMBOL_PART_COUNT],
                   struct faultline_error *error)
{
    const char *root = upload->inbox->root, *received = upload->file.file.partial_path;
    char path[PATH_MAX], folder[PATH_MAX];
    has[SYMBOL_NAMES] &=
        has[SYMBOL_DWARF] || !path_symbols_time(root, upload->build_id, SYMBOL_DWARF);
    if (!path_of_symbols(path, root, upload->build_id, SYMBOL_NAMES, error))
        return false;
    text_print(folder, sizeof folder, "%.*s", text_folder_length(path), path);
    if (!file_make_directories(folder, error) || !inbox_sync(received, error) ||
        (has[SYMBOL_NAMES] && !move_index(received, path, error)))
        return false;
    for (enum symbol_part part = 0; part < SYMBOL_PART_COUNT; part++)
        if (has[part] && !(path_of_symbols(path, root, upload->build_id, part, error) &&
                           link_over(received, path, error)))
            return false;
    return inbox_sync(folder, error);
}

/* Files that came before the dwz file that they share could not be indexed, nor fully read. */
static void index_earlier_files(struct symbol_upload *upload, const struct analyzer *analyzer)
{
    char folder[PATH_MAX], index_path[PATH_MAX], build_id[NAME_MAX + 1];
    FTS *walk =
        path_in_store(folder, upload->inbox->root, PATH_SYMBOLS, NULL)
            ? fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL)
            : NULL;
    for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (!text_ends_with(entry->fts_name, ".debug") ||
            !add_suffix(index_path, entry->fts_path, DEBUG_FILE_INDEX_SUFFIX, NULL) ||
            access(index_path, F_OK) == 0)
            continue;
        text_print(build_id, sizeof build_id, "%s%.*s", entry->fts_parent->fts_name,
                   (int)strcspn(entry->fts_name, "."), entry->fts_name);
        if (!path_symbols_time(upload->inbox->root, build_id, SYMBOL_DWARF))
            continue;
        json_decref(ask(analyzer, "index", entry->fts_path, &(enum analyzer_outcome){0},
                        &(struct faultline_error){0}));
        if (access(index_path, F_OK) == 0)
            index_note_symbols(&upload->inbox->index, build_id);
    }
    if (walk)
        fts_close(walk);
}

bool symbol_upload_finish(struct symbol_upload *upload, const struct analyzer *analyzer)
{
    struct refusal *refusal = upload->body.refusal;
    bool has[SYMBOL_PART_COUNT] = {0}, is_shared = false;
    if (!body_end(&upload->body) || !identify(upload, analyzer, has, &is_shared) ||
        (has[SYMBOL_DWARF] && !is_shared && !make_index(upload, analyzer)))
        return false;
    if (!commit(upload, has, &refusal->error))
        return refusal_from_error(refusal);
    index_note_symbols(&upload->inbox->index, upload->build_id);
    if (is_shared)
        index_earlier_files(upload, analyzer);
    return true;
}

void symbol_upload_release(struct symbol_upload *upload)
{
    char path[PATH_MAX];
    if (upload->file.is_open &&
        add_suffix(path, upload->file.file.partial_path, DEBUG_FILE_INDEX_SUFFIX, NULL))
        unlink(path);
    body_release(&upload->body);
    spool_file_release(&upload->file);
}

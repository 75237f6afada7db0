#include "collector/intake/multipart.h"

#include "collector/headers.h"
#include "report/form.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define PARSER_BUFFER_SIZE (32 * KIB)

static bool count_text(struct multipart *form, size_t size)
{
    form->text_size += size;
    return form->text_size <= MULTIPART_TEXT_LIMIT ||
           REFUSE(form->refusal, MHD_HTTP_CONTENT_TOO_LARGE,
                  "the form's text is larger than the limit of %zu MiB",
                  MULTIPART_TEXT_LIMIT / MIB);
}

/* A second minidump is kept as an ordinary file. */
static enum part_kind classify(const struct multipart *form, const char *name,
                               const char *file_name)
{
    if (strcmp(name, FORM_DUMP_FIELD) == 0 && form->dump->size == 0)
        return PART_DUMP;
    if (strcmp(name, FORM_RESOLVED_FIELD) == 0 && form->resolved->size == 0)
        return PART_RESOLVED;
    return file_name ? PART_FILE : PART_FIELD;
}

static struct part *begin_part(struct multipart *form, enum part_kind kind, const char *label)
{
    if (form->part_count == MULTIPART_PART_LIMIT) {
        REFUSE(form->refusal, MHD_HTTP_CONTENT_TOO_LARGE,
               "the form has more than the limit of %d parts", MULTIPART_PART_LIMIT);
        return NULL;
    }
    struct part part = {kind, .offset = kind == PART_FIELD ? form->fields_size : form->files->size};
    if (!count_text(form, strlen(label)))
        return NULL;
    part.name = arena_copy(form->arena, label, strlen(label));
    struct part *added =
        part.name ? ARENA_APPEND(form->arena, form->parts, form->part_count) : NULL;
    if (added)
        *added = part;
    else
        refusal_out_of_memory(form->refusal);
    return added;
}

static bool extend_fields(struct multipart *form, const char *bytes, size_t size)
{
    if (!count_text(form, size))
        return false;
    char *grown = realloc(form->fields, form->fields_size + size + 1);
    if (!grown)
        return refusal_out_of_memory(form->refusal);
    memcpy(grown + form->fields_size, bytes, size);
    form->fields = grown;
    form->fields_size += size;
    return true;
}

static bool extend_part(struct multipart *form, struct part *part, const char *bytes, size_t size)
{
    part->size += size;
    if (part->kind == PART_FIELD)
        return extend_fields(form, bytes, size);
    struct spool_file *file = part->kind == PART_DUMP       ? form->dump
                              : part->kind == PART_RESOLVED ? form->resolved
                                                            : form->files;
    return spool_file_append(file, bytes, size, form->refusal);
}

static enum MHD_Result take_piece(void *context, enum MHD_ValueKind source, const char *name,
                                  const char *file_name, const char *type, const char *encoding,
                                  const char *bytes, uint64_t offset, size_t size)
{
    (void)source, (void)type, (void)encoding;
    struct multipart *form = context;
    name = name ? name : "";
    const char *label = file_name && file_name[0] ? file_name : name;
    enum part_kind kind = classify(form, name, file_name);
    struct part *part = form->part_count ? &form->parts[form->part_count - 1] : NULL;
    /* The parser may announce a part with no bytes, and then start it again at offset 0. */
    bool restarts =
        part && part->size == 0 && size > 0 && part->kind == kind && strcmp(part->name, label) == 0;
    if (!part || (offset == 0 && !restarts))
        part = begin_part(form, kind, label);
    return part && extend_part(form, part, bytes, size) ? MHD_YES : MHD_NO;
}

bool multipart_is_form(struct MHD_Connection *connection)
{
    static const char form_type[] = MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA;
    const char *type = http_header(connection, "Content-Type");
    return type && strncasecmp(type, form_type, strlen(form_type)) == 0;
}

bool multipart_begin(struct multipart *form, struct MHD_Connection *connection)
{
    form->parser = MHD_create_post_processor(connection, PARSER_BUFFER_SIZE, take_piece, form);
    return form->parser ||
           REFUSE(form->refusal, MHD_HTTP_BAD_REQUEST, "the Content-Type has no usable boundary");
}

bool multipart_receive(struct multipart *form, const char *bytes, size_t size)
{
    if (size == 0 || MHD_post_process(form->parser, bytes, size) == MHD_YES)
        return true;
    return !form->refusal->status &&
           REFUSE(form->refusal, MHD_HTTP_BAD_REQUEST, "the multipart form is malformed");
}

bool multipart_end(struct multipart *form)
{
    bool complete = MHD_destroy_post_processor(form->parser) == MHD_YES;
    form->parser = NULL;
    if (!complete)
        return REFUSE(form->refusal, MHD_HTTP_BAD_REQUEST, "the multipart form is cut off");
    return form->dump->size > 0 ||
           REFUSE(form->refusal, MHD_HTTP_BAD_REQUEST, "the form has no " FORM_DUMP_FIELD);
}

void multipart_release(struct multipart *form)
{
    if (form->parser)
        MHD_destroy_post_processor(form->parser);
    free(form->fields);
}

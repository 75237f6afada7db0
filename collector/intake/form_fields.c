#include "collector/intake/form_fields.h"

#include "report/bundle/names.h"
#include "report/form.h"

#include <string.h>

/* Of a dump's annotations and attachments; more than any client sends twice. */
enum { COMPARED_LIMIT = 256 };

/* Our uploader makes a key safe to be a field's name, and may put a prefix before it. */
static bool is_named_after(const char *name, const char *key)
{
    char safe[NAME_SIZE];
    name_make_safe(safe, key);
    return strcmp(name, key) == 0 || text_ends_with(name, safe);
}

static bool repeats_field(const struct report *dumped, struct report_pair field)
{
    for (size_t i = 0; i < MIN(dumped->annotations.count, COMPARED_LIMIT); i++) {
        const struct report_pair *known = &dumped->annotations.items[i];
        if (strcmp(known->value, field.value) == 0 && is_named_after(field.key, known->key))
            return true;
    }
    return report_form_repeats_identity(dumped, field);
}

static bool repeats_file(const struct report *dumped, struct report_attachment file)
{
    for (size_t i = 0; i < MIN(dumped->attachment_count, COMPARED_LIMIT); i++) {
        const struct report_attachment *known = &dumped->attachments[i];
        if (known->size == file.size && memcmp(known->bytes, file.bytes, file.size) == 0)
            return true;
    }
    return false;
}

static bool add_field(const struct multipart *multipart, const struct part *part,
                      const struct report *dumped, struct report *form)
{
    struct report_pair field = {
        part->name, arena_copy(form->arena, multipart->fields + part->offset, (size_t)part->size)};
    return field.value && (repeats_field(dumped, field) ||
                           report_add_pair(form, &form->annotations, field.key, field.value));
}

static bool add_file(const struct multipart *multipart, const struct part *part,
                     const struct report *dumped, struct report *form)
{
    const uint8_t *bytes =
        part->size ? multipart->files->view.bytes + part->offset : (const uint8_t *)"";
    struct report_attachment file = {part->name, bytes, (size_t)part->size};
    if (repeats_file(dumped, file))
        return true;
    struct report_attachment *added =
        ARENA_APPEND(form->arena, form->attachments, form->attachment_count);
    if (added)
        *added = file;
    return added;
}

bool form_fields_collect(const struct multipart *multipart, const struct report *dumped,
                         struct report *form)
{
    for (size_t i = 0; i < multipart->part_count; i++) {
        const struct part *part = &multipart->parts[i];
        if ((part->kind == PART_FIELD && !add_field(multipart, part, dumped, form)) ||
            (part->kind == PART_FILE && !add_file(multipart, part, dumped, form)))
            return false;
    }
    return true;
}

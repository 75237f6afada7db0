#include "report/form.h"

#include "report/detach.h"

#include <string.h>

/* As Breakpad, Electron, Socorro and BugSplat spell them. Electron's own "prod" and "ver" describe
 * Electron, so the application's come first. */
static const char *const product_fields[] = {"_productName", "prod", "ProductName", "product",
                                             NULL};
static const char *const version_fields[] = {"_version", "ver", "Version", "version", NULL};

void report_form_init(struct report *form, struct arena *arena)
{
    report_init(form, arena);
    memset(form->id, '0', REPORT_ID_SIZE - 1);
    form->kind = REPORT_NO_SHUTDOWN; /* the kind that has no threads */
}

static const char *find_field(const struct report *form, const char *const *names,
                              const char *otherwise)
{
    for (; *names; names++)
        for (size_t i = 0; i < form->annotations.count; i++) {
            const struct report_pair *field = &form->annotations.items[i];
            if (strcmp(field->key, *names) == 0 && field->value[0])
                return field->value;
        }
    return otherwise;
}

void report_name_from_form(struct report *report, const struct report *form)
{
    if (report->is_foreign)
        report->product = find_field(form, product_fields, report->product);
    if (report->is_foreign || !report->version[0])
        report->version = find_field(form, version_fields, report->version);
}

static bool field_equals(struct report_pair field, const char *const *names, const char *value)
{
    while (*names && strcmp(*names, field.key) != 0)
        names++;
    return *names && strcmp(field.value, value[0] ? value : "unknown") == 0;
}

bool report_form_repeats_identity(const struct report *report, struct report_pair field)
{
    return !report->is_foreign &&
           (field_equals(field, product_fields, report->product) ||
            field_equals(field, version_fields, report->version) ||
            field_equals(field, (const char *[]){FORM_USER_FIELD, NULL}, report->id));
}

static const char *copy_string(struct report *report, const char *string)
{
    return arena_copy(report->arena, string, strlen(string));
}

static bool copy_field(struct report *report, struct report_pair *field)
{
    *field =
        (struct report_pair){copy_string(report, field->key), copy_string(report, field->value)};
    return field->key && field->value &&
           report_add_pair(report, &report->annotations, field->key, field->value);
}

static bool copy_file(struct report *report, struct report_attachment file)
{
    file.name = copy_string(report, file.name);
    file.bytes = (uint8_t *)arena_copy(report->arena, file.bytes, file.size);
    return file.name && file.bytes && report_attach(report, file);
}

/* The form's fields are pointed at their copies, so that the names taken from them outlive it. */
bool report_merge_form(struct report *report, struct report *form)
{
    for (size_t i = 0; i < form->annotations.count; i++)
        if (!copy_field(report, &form->annotations.items[i]))
            return false;
    report_name_from_form(report, form);
    for (size_t i = 0; i < form->attachment_count; i++)
        if (!copy_file(report, form->attachments[i]))
            return false;
    return true;
}

#include "collector/intake/upload.h"

#include "collector/intake/body.h"
#include "collector/intake/form_fields.h"
#include "report/bundle/bundle.h"
#include "report/form.h"
#include "report/load.h"
#include "report/minidump/write.h"

#include <stdlib.h>
#include <string.h>

#define UPLOAD_NAME "the upload"

struct upload {
    struct inbox *inbox;
    struct refusal *refusal;
    struct body body;
    bool is_form;
    struct multipart form;
    struct arena arena;
    struct report_files parts;
    struct spool_file files, zip;
};

static bool consume(void *context, const char *bytes, size_t size)
{
    struct upload *upload = context;
    return upload->is_form ? multipart_receive(&upload->form, bytes, size)
                           : spool_file_append(&upload->parts.dump, bytes, size, upload->refusal);
}

struct upload *upload_begin(struct inbox *inbox, const struct collector_limits *limits,
                            struct MHD_Connection *connection, struct refusal *refusal)
{
    struct upload *upload = malloc(sizeof *upload);
    if (!upload) {
        refusal_out_of_memory(refusal);
        return NULL;
    }
    struct spool *spool = &inbox->spool;
    *upload = (struct upload){
        .inbox = inbox,
        .refusal = refusal,
        .body = {limits, refusal, consume, upload},
        .is_form = multipart_is_form(connection),
        .form = {&upload->parts.dump, &upload->parts.resolved, &upload->files, &upload->arena,
                 refusal},
        .arena = {.supplier = &arena_heap},
        .parts = {{spool}, {spool}, {spool}},
        .files = {spool},
        .zip = {spool},
    };
    if (body_begin(&upload->body, connection) && spool_check_room(spool, 1, refusal) &&
        (!upload->is_form || multipart_begin(&upload->form, connection)))
        return upload;
    upload_free(upload);
    return NULL;
}

bool upload_receive(struct upload *upload, const char *bytes, size_t size)
{
    return body_receive(&upload->body, bytes, size);
}

/* What was taken for the dump is a zip: puts the zip's contents in its place. */
static bool unpack(struct upload *upload)
{
    struct spool_file *dump = &upload->parts.dump, *resolved = &upload->parts.resolved;
    struct refusal *refusal = upload->refusal;
    upload->zip = *dump;
    *dump = (struct spool_file){upload->zip.spool};
    spool_file_release(resolved);
    return spool_file_open(dump, refusal) && spool_file_open(resolved, refusal) &&
           (bundle_extract(upload->zip.view, UPLOAD_NAME, (size_t)upload->body.limits->inflated,
                           dump->file.fd, resolved->file.fd, &refusal->error) ||
            refusal_from_error(refusal)) &&
           spool_file_measure(dump, refusal) && spool_file_measure(resolved, refusal) &&
           spool_file_map(dump, refusal);
}

/* report_load_bytes() would take a core file too, which no other server could be sent. */
static bool is_minidump(struct file_view file)
{
    return file.size >= 4 &&
           (memcmp(file.bytes, "MDMP", 4) == 0 || memcmp(file.bytes, "PMDM", 4) == 0);
}

static struct report *load_dump(struct upload *upload)
{
    struct spool_file *dump = &upload->parts.dump;
    struct refusal *refusal = upload->refusal;
    if (!spool_file_map(dump, refusal) ||
        (bundle_recognize(dump->view.bytes, dump->view.size) && !unpack(upload)))
        return NULL;
    if (!is_minidump(dump->view)) {
        REFUSE(refusal, MHD_HTTP_BAD_REQUEST, UPLOAD_NAME " is not a minidump, nor a zip with one");
        return NULL;
    }
    struct report *report =
        report_load_bytes(dump->view.bytes, dump->view.size, UPLOAD_NAME, &refusal->error);
    if (!report)
        refusal_from_error(refusal);
    return report;
}

/* Keeps what came beside the dump, so that the dump itself stays as it was sent. */
static bool save_form(struct upload *upload, struct report *report)
{
    struct spool_file *file = &upload->parts.form;
    struct refusal *refusal = upload->refusal;
    struct report form;
    report_form_init(&form, &upload->arena);
    if (!spool_file_map(&upload->files, refusal))
        return false;
    if (!form_fields_collect(&upload->form, report, &form))
        return refusal_out_of_memory(refusal);
    if (form.annotations.count == 0 && form.attachment_count == 0)
        return true;
    report_name_from_form(report, &form);
    return spool_file_open(file, refusal) &&
           (minidump_write(&form, file->file.fd, &refusal->error) || refusal_from_error(refusal)) &&
           spool_file_measure(file, refusal);
}

bool upload_finish(struct upload *upload, char id[REPORT_ID_SIZE])
{
    if (!body_end(&upload->body) || (upload->is_form && !multipart_end(&upload->form)))
        return false;
    struct report *report = load_dump(upload);
    bool stored = report && save_form(upload, report) &&
                  (inbox_add(upload->inbox, report, &upload->parts, &upload->refusal->error) ||
                   refusal_from_error(upload->refusal));
    if (stored)
        memcpy(id, report->id, REPORT_ID_SIZE);
    report_free(report);
    return stored;
}

void upload_free(struct upload *upload)
{
    if (!upload)
        return;
    multipart_release(&upload->form);
    body_release(&upload->body);
    struct spool_file *all[] = {&upload->parts.dump, &upload->parts.resolved, &upload->parts.form,
                                &upload->files, &upload->zip};
    for (size_t i = 0; i < COUNT(all); i++)
        spool_file_release(all[i]);
    arena_release(&upload->arena);
    free(upload);
}

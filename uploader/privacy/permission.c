#include "uploader/privacy/permission.h"

#include "report/load.h"
#include "report/summary.h"
#include "store/consent.h"
#include "store/scratch.h"

#include <faultline/upload.h>

/* The application's latest answer overrides the one at the time of the crash. */
static bool has_consent(const char *dump_path, enum report_consent recorded)
{
    char folder[PATH_MAX];
    scratch_folder_of(folder, dump_path);
    enum report_consent latest = consent_read(folder);
    enum report_consent consent = latest == CONSENT_PENDING ? recorded : latest;
    return consent == CONSENT_NOT_REQUIRED || consent == CONSENT_GIVEN;
}

static bool may_send_automatically(const struct report_summary *summary, unsigned flags,
                                   uint64_t destination_hash)
{
    bool was_killed = summary->kind == REPORT_NO_SHUTDOWN || summary->kind == REPORT_KILLED;
    return (summary->destination_hash == 0 || summary->destination_hash == destination_hash) &&
           (!was_killed || flags & FAULTLINE_UPLOAD_NO_SHUTDOWN);
}

/* A file that is no report is let through, to be rejected with the reason. */
static bool summarize(int fd, const char *path, struct report_summary *summary,
                      struct faultline_error *error)
{
    if (report_summary_read(fd, summary))
        return true;
    *summary = (struct report_summary){.consent = CONSENT_NOT_REQUIRED};
    struct report *report = report_load_descriptor(fd, path, error);
    if (!report)
        return error->status == FAULTLINE_ERROR_FORMAT || error->status == FAULTLINE_ERROR_LIMIT;
    report_summarize(report, summary);
    bool whole = !report->arena->exhausted || error_out_of_memory(error);
    report_free(report);
    return whole;
}

enum permission permission_check(const char *dump_path, int fd, unsigned flags,
                                 uint64_t destination_hash, struct faultline_error *error)
{
    struct report_summary summary;
    if (!summarize(fd, dump_path, &summary, error))
        return PERMISSION_UNKNOWN;
    bool consent =
        flags & FAULTLINE_UPLOAD_IGNORE_CONSENT || has_consent(dump_path, summary.consent);
    if (flags & FAULTLINE_UPLOAD_UNATTENDED)
        return consent && may_send_automatically(&summary, flags, destination_hash)
                   ? PERMISSION_GRANTED
                   : PERMISSION_NOT_AUTOMATIC;
    return consent ? PERMISSION_GRANTED : PERMISSION_NO_CONSENT;
}

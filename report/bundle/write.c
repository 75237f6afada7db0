#include "report/bundle/bundle.h"

#include "base/clock.h"
#include "base/text.h"
#include "report/bundle/chunks.h"
#include "report/bundle/layout.h"
#include "report/bundle/names.h"

#include <fcntl.h>
#include <minizip/zip.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MADE_ON_UNIX = 3 << 8 | 30, NAMES_ARE_UTF8 = 1 << 11, FIRST_ZIP_YEAR = 1980 };

struct writer {
    zipFile zip;
    zip_fileinfo info;
    struct file_view dump;
};

static zip_fileinfo describe_entries(const struct report *report)
{
    zip_fileinfo info = {.tmz_date = {.tm_mday = 1, .tm_year = FIRST_ZIP_YEAR},
                         .external_fa = (uLong)(S_IFREG | 0600) << 16};
    time_t seconds = (time_t)(report->time / SECOND);
    struct tm date;
    if (gmtime_r(&seconds, &date) && date.tm_year + 1900 >= FIRST_ZIP_YEAR)
        info.dosDate = (uLong)((unsigned)(date.tm_year + 1900 - FIRST_ZIP_YEAR) << 25 |
                               (unsigned)((date.tm_mon + 1) << 21 | date.tm_mday << 16 |
                                          date.tm_hour << 11 | date.tm_min << 5 | date.tm_sec / 2));
    return info;
}

static bool deflate_chunk(void *zip, const void *bytes, unsigned size)
{
    return zipWriteInFileInZip(zip, bytes, size) == ZIP_OK;
}

static bool add_entry(const struct writer *writer, const char *name, struct file_view content)
{
    bool needs_zip64 = content.size >= INT32_MAX;
    return zipOpenNewFileInZip4_64(writer->zip, name, &writer->info, NULL, 0, NULL, 0, NULL,
                                   Z_DEFLATED, Z_DEFAULT_COMPRESSION, 0, -MAX_WBITS, DEF_MEM_LEVEL,
                                   Z_DEFAULT_STRATEGY, NULL, 0, MADE_ON_UNIX, NAMES_ARE_UTF8,
                                   needs_zip64) == ZIP_OK &&
           chunks_write(content, writer->dump, deflate_chunk, writer->zip) &&
           zipCloseFileInZip(writer->zip) == ZIP_OK;
}

static bool add_part(const struct writer *writer, const char *name, struct file_view content)
{
    return content.size == 0 || add_entry(writer, name, content);
}

static bool add_attachments(const struct writer *writer, const struct report *report)
{
    for (size_t i = 0; i < MIN(report->attachment_count, NAMED_ATTACHMENT_LIMIT); i++) {
        const struct report_attachment *attachment = &report->attachments[i];
        char name[NAME_SIZE], path[sizeof BUNDLE_ATTACHMENT_FOLDER + NAME_SIZE];
        name_attachment(name, report, i);
        text_print(path, sizeof path, BUNDLE_ATTACHMENT_FOLDER "%s", name);
        if (!add_entry(writer, path, (struct file_view){attachment->bytes, attachment->size}))
            return false;
    }
    return true;
}

static bool write_zip(const struct bundle_parts *parts, FILE *stream)
{
    zlib_filefunc64_def functions = bundle_stream_functions(stream);
    struct writer writer = {zipOpen2_64("", APPEND_STATUS_CREATE, NULL, &functions),
                            describe_entries(parts->report), parts->dump};
    bool added = writer.zip && add_part(&writer, BUNDLE_DUMP_NAME, parts->dump) &&
                 add_part(&writer, BUNDLE_RESOLVED_NAME, parts->resolved) &&
                 add_part(&writer, "report.json", parts->json) &&
                 add_part(&writer, "report.txt", parts->text) &&
                 add_attachments(&writer, parts->report);
    return zipClose(writer.zip, NULL) == ZIP_OK && added;
}

/* minizip passes over some failed writes, so the stream has the last word. */
bool bundle_write(const struct bundle_parts *parts, int fd, struct faultline_error *error)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy >= 0 ? fdopen(copy, "w") : NULL;
    bool written = (stream && write_zip(parts, stream) && fflush(stream) == 0 && !ferror(stream)) ||
                   error_from_errno(error, "cannot write the zip");
    if (stream)
        fclose(stream);
    else if (copy >= 0)
        close(copy);
    return written;
}

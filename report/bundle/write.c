#include "report/bundle/bundle.h"

#include "base/clock.h"
#include "base/text.h"
#include "report/bundle/compressor.h"
#include "report/bundle/layout.h"
#include "report/bundle/names.h"
#include "report/bundle/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

enum {
    MADE_ON_UNIX = 3 << 8 | 30,
    NAMES_ARE_UTF8 = 1 << 11,
    FIRST_ZIP_YEAR = 1980,
    MEMORY_LEVEL = 8
};

struct writer {
    zipFile zip;
    zip_fileinfo info;
    struct file_view dump;
};

/* tmz_date is the form of the date that all versions of minizip have. The types of its members
 * vary. */
static zip_fileinfo describe_entries(const struct report *report)
{
    time_t seconds = (time_t)(report->time / SECOND);
    struct tm date;
    if (!gmtime_r(&seconds, &date) || date.tm_year + 1900 < FIRST_ZIP_YEAR)
        date = (struct tm){.tm_mday = 1, .tm_year = FIRST_ZIP_YEAR - 1900};
    return (zip_fileinfo){
        .tmz_date = {.tm_sec = (uint16_t)date.tm_sec,
                     .tm_min = (uint16_t)date.tm_min,
                     .tm_hour = (uint16_t)date.tm_hour,
                     .tm_mday = (uint16_t)date.tm_mday,
                     .tm_mon = (uint16_t)date.tm_mon,
                     .tm_year = (uint16_t)(date.tm_year + 1900)},
        .external_fa = (uint32_t)(S_IFREG | 0600) << 16,
    };
}

static bool write_deflated(void *zip, const void *bytes, unsigned size)
{
    return zipWriteInFileInZip(zip, bytes, size) == ZIP_OK;
}

/* minizip is given data that is already deflated, since it would deflate more slowly. */
static bool add_entry(const struct writer *writer, const char *name, struct file_view content)
{
    const int is_raw = 1, needs_zip64 = content.size >= INT32_MAX;
    struct compressor compressor = {.write = write_deflated, .context = writer->zip};
    bool added = zipOpenNewFileInZip4_64(writer->zip, name, &writer->info, NULL, 0, NULL, 0, NULL,
                                         Z_DEFLATED, Z_DEFAULT_COMPRESSION, is_raw, -MAX_WBITS,
                                         MEMORY_LEVEL, Z_DEFAULT_STRATEGY, NULL, 0, MADE_ON_UNIX,
                                         NAMES_ARE_UTF8, needs_zip64) == ZIP_OK &&
                 compressor_write(&compressor, content, writer->dump) &&
                 compressor_finish(&compressor) &&
                 zipCloseFileInZipRaw64(writer->zip, content.size, compressor.crc) == ZIP_OK;
    compressor_release(&compressor);
    return added;
}

static bool add_part(const struct writer *writer, const char *name, struct file_view content)
{
    return content.size == 0 || add_entry(writer, name, content);
}

static bool add_attachments(const struct writer *writer, const struct report *report)
{
    for (size_t i = 0; i < named_attachment_count(report); i++) {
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
    if (!writer.zip)
        return false;
    bool added = add_part(&writer, BUNDLE_DUMP_NAME, parts->dump) &&
                 add_part(&writer, BUNDLE_RESOLVED_NAME, parts->resolved) &&
                 add_part(&writer, "report.json", parts->json) &&
                 add_part(&writer, "report.txt", parts->text) &&
                 add_attachments(&writer, parts->report);
    return zipClose(writer.zip, NULL) == ZIP_OK && added;
}

/* minizip ignores some failed writes, and does not promise to leave errno as they set it. */
static bool write_and_check(const struct bundle_parts *parts, FILE *stream,
                            struct faultline_error *error)
{
    errno = 0;
    if (write_zip(parts, stream) && fflush(stream) == 0 && !ferror(stream))
        return true;
    return errno ? error_from_errno(error, "cannot write the zip")
                 : error_set(error, FAULTLINE_ERROR_SYSTEM, "minizip failed to write the zip");
}

bool bundle_write(const struct bundle_parts *parts, int fd, struct faultline_error *error)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy >= 0 ? fdopen(copy, "w") : NULL;
    bool written = stream ? write_and_check(parts, stream, error)
                          : error_from_errno(error, "cannot write the zip");
    if (stream)
        fclose(stream);
    else if (copy >= 0)
        close(copy);
    return written;
}

#include "report/bundle/bundle.h"

#include "base/text.h"
#include "report/bundle/layout.h"
#include "report/bundle/names.h"
#include "report/bundle/zip_reader.h"
#include "report/load.h"
#include "report/minidump/write.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool bundle_recognize(const void *bytes, size_t size)
{
    return size >= 4 && (memcmp(bytes, "PK\3\4", 4) == 0 || memcmp(bytes, "PK\5\6", 4) == 0);
}

static const struct zip_entry *find_dump(const struct zip_reader *reader)
{
    for (size_t i = 0; i < reader->entry_count; i++) {
        const char *name = reader->entries[i].name, *suffix = strrchr(name, '.');
        if (suffix && strcasecmp(suffix, ".dmp") == 0 && !strstr(name, BUNDLE_ATTACHMENT_FOLDER))
            return &reader->entries[i];
    }
    return NULL;
}

/* Looks in the dump's folder, since a bundle that a person has zipped again may have one. */
static const struct zip_entry *find_beside(const struct zip_reader *reader,
                                           const struct zip_entry *dump, const char *folder,
                                           const char *name)
{
    char path[PATH_MAX];
    text_print(path, sizeof path, "%.*s%s%s", text_folder_length(dump->name), dump->name, folder,
               name);
    for (size_t i = 0; i < reader->entry_count; i++)
        if (strcmp(reader->entries[i].name, path) == 0)
            return &reader->entries[i];
    return NULL;
}

/* Inflates the detached attachments into `fd`, one after the other, and makes them the report's
 * attachments, as yet without their bytes. */
static bool inflate_attachments(const struct zip_reader *reader, const struct zip_entry *dump,
                                struct report *report, int fd, struct faultline_error *error)
{
    const struct report named = {.attachments = report->detached_attachments,
                                 .attachment_count = report->detached_attachment_count};
    report->attachment_count = report->detached_attachment_count = 0;
    report->attachments =
        ARENA_ARRAY(report->arena, struct report_attachment, named_attachment_count(&named));
    for (size_t i = 0; report->attachments && i < named_attachment_count(&named); i++) {
        char name[NAME_SIZE];
        name_attachment(name, &named, i);
        const struct zip_entry *entry = find_beside(reader, dump, BUNDLE_ATTACHMENT_FOLDER, name);
        if (!entry) {
            report_note(report, &report->omissions, "The zip lacks the attachment %s.", name);
            continue;
        }
        if (!zip_reader_inflate(reader, entry, fd, error))
            return false;
        report->attachments[report->attachment_count] = named.attachments[i];
        report->attachments[report->attachment_count++].size = (size_t)entry->size;
    }
    return !report->arena->exhausted || error_out_of_memory(error);
}

/* `report` must not depend on `dump_fd`, which is written anew. */
static bool write_with_attachments(const struct zip_reader *reader, const struct zip_entry *dump,
                                   struct report *report, int dump_fd,
                                   struct faultline_error *error)
{
    int fd = memfd_create("attachments", MFD_CLOEXEC);
    if (fd < 0)
        return error_from_errno(error, "cannot extract %s", reader->name);
    struct file_view all = {0};
    bool inflated = inflate_attachments(reader, dump, report, fd, error) &&
                    file_map_descriptor(fd, reader->name, &all, error);
    close(fd);
    for (size_t i = 0, offset = 0; all.bytes && i < report->attachment_count; i++) {
        report->attachments[i].bytes = all.bytes + offset;
        offset += report->attachments[i].size;
    }
    bool written = inflated &&
                   (ftruncate(dump_fd, 0) == 0 ||
                    error_from_errno(error, "cannot extract %s", reader->name)) &&
                   minidump_write(report, dump_fd, error);
    file_unmap(&all);
    return written;
}

/* A file that is no minidump is left for the caller to refuse. */
static bool has_detached_attachments(struct file_view dump, bool *has,
                                     struct faultline_error *error)
{
    *has = false;
    if (dump.size < 4 || (memcmp(dump.bytes, "MDMP", 4) != 0 && memcmp(dump.bytes, "PMDM", 4) != 0))
        return true;
    struct faultline_error failure;
    struct report *report = report_load_bytes(dump.bytes, dump.size, "", &failure);
    bool lacked_memory =
        report ? report->arena->exhausted : failure.status == FAULTLINE_ERROR_MEMORY;
    *has = report && report->detached_attachment_count > 0;
    report_free(report);
    return !lacked_memory || error_out_of_memory(error);
}

static bool restore_attachments(const struct zip_reader *reader, const struct zip_entry *dump,
                                int dump_fd, struct faultline_error *error)
{
    struct file_view view;
    bool is_needed;
    bool restored = file_map_descriptor(dump_fd, reader->name, &view, error) &&
                    has_detached_attachments(view, &is_needed, error);
    if (restored && is_needed) {
        struct arena arena = {.supplier = &arena_heap};
        const char *copy = arena_copy(&arena, view.bytes, view.size);
        struct report *report =
            copy ? report_load_bytes(copy, view.size, reader->name, error) : NULL;
        restored = report ? write_with_attachments(reader, dump, report, dump_fd, error)
                          : error_out_of_memory(error);
        report_free(report);
        arena_release(&arena);
    }
    file_unmap(&view);
    return restored;
}

static bool extract(const struct zip_reader *reader, int dump_fd, int resolved_fd,
                    struct faultline_error *error)
{
    const struct zip_entry *dump = find_dump(reader);
    if (!dump)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s holds no minidump", reader->name);
    const struct zip_entry *resolved = find_beside(reader, dump, "", BUNDLE_RESOLVED_NAME);
    return zip_reader_inflate(reader, dump, dump_fd, error) &&
           restore_attachments(reader, dump, dump_fd, error) &&
           (resolved_fd < 0 || !resolved ||
            zip_reader_inflate(reader, resolved, resolved_fd, error));
}

bool bundle_extract(struct file_view zip, const char *name, size_t inflated_limit, int dump_fd,
                    int resolved_fd, struct faultline_error *error)
{
    struct zip_reader reader;
    struct zip_limits limits = {BUNDLE_ENTRY_LIMIT, inflated_limit};
    bool extracted = zip_reader_open(&reader, zip, name, limits, error) &&
                     extract(&reader, dump_fd, resolved_fd, error);
    zip_reader_close(&reader);
    return extracted;
}

bool bundle_open(struct bundle *bundle, struct file_view zip, const char *name,
                 struct faultline_error *error)
{
    *bundle = (struct bundle){0};
    int dump = memfd_create("dump", MFD_CLOEXEC), resolved = memfd_create("resolved", MFD_CLOEXEC);
    bool opened = dump < 0 || resolved < 0
                      ? error_from_errno(error, "cannot extract %s", name)
                      : bundle_extract(zip, name, BUNDLE_INFLATED_LIMIT, dump, resolved, error) &&
                            file_map_descriptor(dump, name, &bundle->dump, error) &&
                            file_map_descriptor(resolved, name, &bundle->resolved, error);
    if (dump >= 0)
        close(dump);
    if (resolved >= 0)
        close(resolved);
    return opened;
}

void bundle_close(struct bundle *bundle)
{
    file_unmap(&bundle->dump);
    file_unmap(&bundle->resolved);
}

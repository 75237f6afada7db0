/* Files and memory that the application wants in its reports. */
#include "handler/context/attachments.h"

#include "base/file.h"
#include "base/macros.h"
#include "base/table.h"
#include "base/text.h"

#include <faultline/faultline.h>

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ATTACHMENT_LIMIT = 16, NAME_SIZE = 64 };
#define SIZE_LIMIT (4 * MIB)

struct attachment {
    char name[NAME_SIZE];
    uintptr_t address; /* 0 for a file */
    size_t size;
    char path[1024];
};

RARELY_TOUCHED static TABLE_OF(struct attachment, ATTACHMENT_LIMIT) attachments;
static atomic_bool in_use; /* spares most crashes from touching the table's pages */

static enum faultline_status attach(const char *name, struct attachment *attachment)
{
    if (!name || !name[0])
        return FAULTLINE_ERROR_ARGUMENT;
    if (!text_print(attachment->name, sizeof attachment->name, "%s", name))
        return FAULTLINE_ERROR_LIMIT;
    in_use = true;
    return table_set(TABLE_IN(attachments), table_key(name, strlen(name)), attachment,
                     sizeof *attachment);
}

enum faultline_status faultline_attach_file(const char *name, const char *path)
{
    struct attachment attachment = {0};
    char directory[sizeof attachment.path] = "";
    if (!path || !path[0])
        return FAULTLINE_ERROR_ARGUMENT;
    /* The program may have changed its directory by the time that it crashes. */
    if ((path[0] != '/' && syscall(SYS_getcwd, directory, sizeof directory) < 0) ||
        !text_print(attachment.path, sizeof attachment.path, "%s%s%s", directory,
                    directory[0] ? "/" : "", path))
        return FAULTLINE_ERROR_LIMIT;
    return attach(name, &attachment);
}

enum faultline_status faultline_attach_memory(const char *name, const void *start, size_t size)
{
    if (!start)
        return FAULTLINE_ERROR_ARGUMENT;
    if (size > SIZE_LIMIT)
        return FAULTLINE_ERROR_LIMIT;
    return attach(name, &(struct attachment){.address = (uintptr_t)start, .size = size});
}

enum faultline_status faultline_detach(const char *name)
{
    return name ? table_remove(TABLE_IN(attachments), table_key(name, strlen(name)))
                : FAULTLINE_ERROR_ARGUMENT;
}

/* A log's end is the part that matters. Files in /proc claim to be empty, so size is no guide. */
static bool read_file(struct report *report, const struct attachment *attachment,
                      struct report_attachment *result)
{
    struct stat status;
    int fd = open(attachment->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        if (status.st_size > (off_t)SIZE_LIMIT && lseek(fd, -(off_t)SIZE_LIMIT, SEEK_END) > 0)
            REPORT_OMIT(report, "Only the last 4 MiB of the attachment '%s' were kept.",
                        attachment->name);
        result->bytes =
            (const uint8_t *)file_read_rest(report->arena, fd, SIZE_LIMIT, &result->size);
    }
    close(fd);
    return result->bytes != NULL;
}

static bool read_memory(struct report *report, struct memory_probe *probe,
                        const struct attachment *attachment, struct report_attachment *result)
{
    uint8_t *bytes = arena_allocate(report->arena, attachment->size, 1);
    *result =
        (struct report_attachment){result->name, bytes, attachment->size, attachment->address};
    return bytes && memory_read(probe, attachment->address, bytes, attachment->size);
}

void attachments_read(struct report *report, struct memory_probe *probe)
{
    struct attachment attachment;
    for (size_t i = 0; in_use && i < ATTACHMENT_LIMIT; i++) {
        if (!table_read(TABLE_IN(attachments), i, &attachment))
            continue;
        struct report_attachment result = {
            arena_copy(report->arena, attachment.name, strlen(attachment.name))};
        if (result.name &&
            (attachment.address ? read_memory(report, probe, &attachment, &result)
                                : read_file(report, &attachment, &result)) &&
            ARENA_APPEND(report->arena, report->attachments, report->attachment_count))
            report->attachments[report->attachment_count - 1] = result;
        else
            REPORT_OMIT(report, "The attachment '%s' could not be read.", attachment.name);
    }
}

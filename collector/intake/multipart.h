/* The form in which Breakpad and Crashpad send a minidump, with text fields and other files. */
#ifndef FAULTLINE_COLLECTOR_INTAKE_MULTIPART_H
#define FAULTLINE_COLLECTOR_INTAKE_MULTIPART_H

#include "base/macros.h"
#include "collector/intake/spool.h"

enum { MULTIPART_PART_LIMIT = 1024 };
#define MULTIPART_TEXT_LIMIT MIB /* of all names and text fields together */

enum part_kind { PART_FIELD, PART_FILE, PART_DUMP, PART_RESOLVED };

struct part {
    enum part_kind kind;
    const char *name;      /* the file's, if it has one, or else the field's */
    uint64_t offset, size; /* in `fields` or `files`, for a part of those kinds */
};

/* Set the first five, and zero the rest. */
struct multipart {
    struct spool_file *dump, *resolved, *files;
    struct arena *arena;
    struct refusal *refusal;

    struct MHD_PostProcessor *parser;
    struct part *parts;
    size_t part_count;
    char *fields; /* their values, end to end */
    size_t fields_size, text_size;
};

bool multipart_is_form(struct MHD_Connection *connection);
bool multipart_begin(struct multipart *form, struct MHD_Connection *connection);
bool multipart_receive(struct multipart *form, const char *bytes, size_t size);
/* Fails if the form was cut off, or had no minidump. */
bool multipart_end(struct multipart *form);
void multipart_release(struct multipart *form);

#endif

/* One uploaded debug file: it is received, checked, indexed, and stored under its build id. */
#ifndef FAULTLINE_COLLECTOR_INTAKE_SYMBOL_UPLOAD_H
#define FAULTLINE_COLLECTOR_INTAKE_SYMBOL_UPLOAD_H

#include "collector/analyzer/analyzer.h"
#include "collector/intake/body.h"
#include "collector/intake/inbox.h"

struct symbol_upload {
    struct inbox *inbox;
    const char *build_id;
    struct collector_limits limits;
    struct body body;
    struct spool_file file;
};

/* Every failure fills in the refusal, which must outlive the upload, as must the build id. Release
 * the upload even after a failure. */
bool symbol_upload_begin(struct symbol_upload *upload, struct inbox *inbox,
                         const struct collector_limits *limits, const char *build_id,
                         struct MHD_Connection *connection, struct refusal *refusal);

/* Call it once body_receive() has had the whole body. It returns when the file is on the disk, and
 * the reports that need it wait for another analysis. */
bool symbol_upload_finish(struct symbol_upload *upload, const struct analyzer *analyzer);

void symbol_upload_release(struct symbol_upload *upload);

#endif

/* One upload, from its headers to a stored report: a multipart form, a zip or a bare minidump. */
#ifndef FAULTLINE_COLLECTOR_INTAKE_UPLOAD_H
#define FAULTLINE_COLLECTOR_INTAKE_UPLOAD_H

#include "collector/intake/inbox.h"

struct upload;

/* Every failure fills in the refusal given here, which must outlive the upload. */
struct upload *upload_begin(struct inbox *inbox, const struct collector_limits *limits,
                            struct MHD_Connection *connection, struct refusal *refusal);
bool upload_receive(struct upload *upload, const char *bytes, size_t size);

/* Returns once the report is safely on the disk. */
bool upload_finish(struct upload *upload, char id[REPORT_ID_SIZE]);

/* Removes all that was not stored. Accepts NULL. */
void upload_free(struct upload *upload);

#endif

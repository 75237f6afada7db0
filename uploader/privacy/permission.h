/* Whether a report may be sent at all. */
#ifndef FAULTLINE_UPLOADER_PRIVACY_PERMISSION_H
#define FAULTLINE_UPLOADER_PRIVACY_PERMISSION_H

#include "uploader/queue/session.h"

enum permission {
    PERMISSION_GRANTED,
    PERMISSION_NO_CONSENT,
    PERMISSION_NOT_AUTOMATIC, /* an unattended upload leaves it to a person, or to another server */
    PERMISSION_UNKNOWN,       /* *error says why */
};

/* `fd` is the open dump. */
enum permission permission_check(const struct session *session, const char *dump_path, int fd,
                                 struct faultline_error *error);

#endif

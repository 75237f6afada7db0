/* Whether a report may be sent at all. */
#ifndef FAULTLINE_UPLOADER_PRIVACY_PERMISSION_H
#define FAULTLINE_UPLOADER_PRIVACY_PERMISSION_H

#include "base/error.h"

#include <stdint.h>

enum permission {
    PERMISSION_GRANTED,
    PERMISSION_NO_CONSENT,
    PERMISSION_NOT_AUTOMATIC, /* an unattended upload leaves it to a person, or to another server */
    PERMISSION_UNKNOWN,       /* *error says why */
};

/* `fd` is the open dump, `flags` are those of faultline_upload(), and `destination_hash` identifies
 * the server. */
enum permission permission_check(const char *dump_path, int fd, unsigned flags,
                                 uint64_t destination_hash, struct faultline_error *error);

#endif

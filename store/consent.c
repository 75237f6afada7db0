#include "store/consent.h"

#include "base/file.h"
#include "base/text.h"
#include "store/path.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum report_consent consent_read(const char *folder)
{
    char path[PATH_MAX + 16], answer[16];
    struct stat status;
    text_print(path, sizeof path, "%s/" STORE_CONSENT_NAME, folder);
    if (stat(path, &status) != 0)
        return errno == ENOENT ? CONSENT_PENDING : CONSENT_WITHDRAWN;
    /* The folder may be another user's, who must not make us open a device. */
    if (!S_ISREG(status.st_mode) || file_read_start(path, answer, sizeof answer) < 0)
        return CONSENT_WITHDRAWN;
    answer[strcspn(answer, " \t\r\n")] = '\0';
    return strcasecmp(answer, "given") == 0 ? CONSENT_GIVEN : CONSENT_WITHDRAWN;
}

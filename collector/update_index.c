#include "collector/update_index.h"

#include "base/clock.h"
#include "collector/index/scan.h"
#include "collector/intake/inbox.h"
#include "collector/paths.h"

#include <unistd.h>

enum { WAIT_SECONDS = 300, POLL_MICROSECONDS = 20000 };

/* A killed collector may also have left a copy of a report among its unfinished uploads. */
static bool scan_alone(const char *root, struct faultline_error *error)
{
    struct spool spool = {0};
    if (!path_in_store(spool.directory, root, PATH_INCOMING, error) ||
        !spool_prepare(&spool, error))
        return false;
    struct index index;
    bool done = index_open(&index, root, 0, false, error) && index_scan(&index, true, error);
    index_close(&index);
    return done;
}

/* The request is written first, and the lock is tried throughout, since a collector may start or
 * stop at any moment. */
bool update_index(const char *root, struct faultline_error *error)
{
    char request[PATH_MAX];
    if (!path_in_store(request, root, PATH_SCAN_REQUEST, error) ||
        !store_write_file(request, "", 0, 0, error))
        return false;
    uint64_t deadline = clock_read(CLOCK_MONOTONIC) + WAIT_SECONDS * SECOND;
    while (access(request, F_OK) == 0) {
        int lock = inbox_lock(root, NULL);
        if (lock >= 0) {
            bool done = scan_alone(root, error);
            if (done)
                unlink(request);
            close(lock);
            return done;
        }
        if (clock_read(CLOCK_MONOTONIC) > deadline)
            return error_set(error, FAULTLINE_ERROR_SYSTEM,
                             "the collector has not updated its index in %d s", WAIT_SECONDS);
        usleep(POLL_MICROSECONDS);
    }
    return true;
}

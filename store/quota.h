/* Keeping a program's folder within bounds. Async-signal-safe.
 *
 * A small ledger in the folder estimates its use, so that a crash looks at other reports only when
 * some may have to go. */
#ifndef FAULTLINE_STORE_QUOTA_H
#define FAULTLINE_STORE_QUOTA_H

#include "report/report.h"
#include "store/folder.h"

enum { QUOTA_DEFAULT_REPORTS = 200, QUOTA_DEFAULT_BYTES = 256 * 1024 * 1024 };

struct quota {
    uint64_t reports, bytes;
};

/* Accounts for a report of `size` bytes that has just been stored, and makes room: sent reports go
 * first, then repeats, then reports without a crash, then the oldest. The new one always stays. */
void quota_add(const struct store_folder *folder, struct quota quota, const struct report *report,
               uint64_t size);

/* How much of `size` bytes the report can take without pushing out the only copy of another crash.
 * It need not be in the folder yet. */
uint64_t quota_room(const struct store_folder *folder, struct quota quota,
                    const struct report *report, uint64_t size);

/* Whether a crash has been added since the last call. */
bool quota_take_crash_mark(const char *folder);

/* How many reports have been removed to make room. */
uint64_t quota_dropped(const char *folder);

#endif

/* Users' decisions about groups: making them, carrying them along when reports are regrouped, and
 * noticing when a resolved group comes back. */
#ifndef FAULTLINE_COLLECTOR_INDEX_TRIAGE_H
#define FAULTLINE_COLLECTOR_INDEX_TRIAGE_H

#include "collector/index/history.h"

enum { TRIAGE_NOTE_LIMIT = 10000 }; /* bytes */

/* `changes` is an object with any of status, resolved_in, note and merged_into. A change that
 * makes no sense fails with FAULTLINE_ERROR_ARGUMENT, and then nothing is changed. It returns once
 * the decision is on the disk. */
bool triage_change(struct history *history, struct catalog *catalog, uint32_t group,
                   const json_t *changes, struct faultline_error *error);

/* Records the group that a report has just been put in. `arrived` is when the report was stored,
 * in seconds since 1970. */
bool triage_note_report(struct history *history, struct catalog *catalog, uint32_t report,
                        int64_t arrived, struct faultline_error *error);

#endif

/* A process that links Faultline itself. */
#ifndef FAULTLINE_TRACER_SNAPSHOT_LINKED_H
#define FAULTLINE_TRACER_SNAPSHOT_LINKED_H

#include "tracer/snapshot/snapshot.h"

/* Copies the beacon of the handler that has started in the process. Fails if there is none. */
bool linked_find(struct snapshot *snapshot, struct beacon *beacon);

/* Takes over its settings, annotations and breadcrumbs. Another user's process does not choose
 * where we write. */
void linked_read(struct snapshot *snapshot, const struct beacon *beacon);

#endif

/* The order of a product's versions. */
#ifndef FAULTLINE_COLLECTOR_INDEX_VERSION_H
#define FAULTLINE_COLLECTOR_INDEX_VERSION_H

#include <stdint.h>

struct version {
    const char *name;
    int64_t first_seen; /* orders the names that have no order of their own, such as commit ids */
};

/* Less than 0 if `a` is the older, and 0 if both name one version, as "v1.2" and "1.2.0" do.
 *
 * Numbers compare as numbers (1.9 < 1.10), and a pre-release comes before its release (2.0-rc1 and
 * 2.0~rc1 < 2.0). No version comes first of all, then names without an order, then the rest. */
int version_compare(struct version a, struct version b);

#endif

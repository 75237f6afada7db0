/* The order of a product's versions. */
#ifndef FAULTLINE_COLLECTOR_INDEX_VERSION_H
#define FAULTLINE_COLLECTOR_INDEX_VERSION_H

#include <stdbool.h>
#include <stdint.h>

struct version {
    const char *name;
    int64_t first_seen; /* orders the names that have no order of their own, such as commit ids */
    uint32_t arrival;   /* orders those that were first seen in the same second */
};

/* Less than 0 if `a` is the older, and 0 if both name one version, as "v1.2" and "1.2.0" do.
 *
 * Numbers compare as numbers (1.9 < 1.10), and a pre-release comes before its release (2.0-rc1 and
 * 2.0~rc1 < 2.0). No version comes first of all, then names without an order, then the rest. */
int version_compare(struct version a, struct version b);

/* Also true of a commit id and its abbreviation. */
bool version_is_same(const char *a, const char *b);

/* Whether there is reason to think that `a` was built after `b`. Where the names cannot tell, the
 * first crashes do, but a name without an order, such as "dev", never follows a numbered one. */
bool version_follows(struct version a, struct version b);

/* Whether a name has the form of `example`, so that it can take its place among such versions. */
bool version_is_like(const char *name, const char *example);

#endif

/* The answers for all of a module's addresses, worked out once and kept in the cache. */
#ifndef FAULTLINE_SYMBOLIZER_CACHE_INDEX_H
#define FAULTLINE_SYMBOLIZER_CACHE_INDEX_H

#include "symbolizer/module.h"

bool index_is_wanted(const struct symbols_module *module);

/* Notes in the cache that an index is being made. Fails if that was tried within the hour. */
bool index_claim(struct symbols_module *module);

/* Makes the claimed index. The module's earlier answers are freed on the way. */
void index_build(struct symbols_module *module);

#endif

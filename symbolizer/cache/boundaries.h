/* The offsets at which the answer to a look-up may change: where a unit, a line, a function or a
 * symbol begins or ends. */
#ifndef FAULTLINE_SYMBOLIZER_CACHE_BOUNDARIES_H
#define FAULTLINE_SYMBOLIZER_CACHE_BOUNDARIES_H

#include "symbolizer/module.h"

/* Fills an empty buffer with them, as uint64_t in order from 0. Fails if memory ran out, or if
 * there are more than an index can hold. */
bool boundaries_list(struct symbols_module *module, struct buffer *offsets);

#endif

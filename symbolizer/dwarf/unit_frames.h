/* From the scopes and lines of one unit to frames. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_UNIT_FRAMES_H
#define FAULTLINE_SYMBOLIZER_DWARF_UNIT_FRAMES_H

#include "symbolizer/module.h"

/* Answers queries, which are in order of offset and all in the unit that starts there. Where DWARF
 * names no function, the frame has none. Workers may call it. */
void unit_frames_find(struct symbols_module *module, struct worker *worker, Dwarf_Off unit,
                      struct symbols_query *const *queries, size_t count);

#endif

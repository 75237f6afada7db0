/* An index holds the answers for all of a module's offsets, so that look-ups read no DWARF. */
#ifndef FAULTLINE_SYMBOLIZER_INDEX_H
#define FAULTLINE_SYMBOLIZER_INDEX_H

#include "symbolizer/cache/answer_writer.h"
#include "symbolizer/module.h"

/* Adds every answer to the writer. Failures are noted in the module or the writer. */
void index_build(struct symbols_module *module, struct answer_writer *writer);

#endif

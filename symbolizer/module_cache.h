/* A module's entries in the cache, and the index beside its debug file. */
#ifndef FAULTLINE_SYMBOLIZER_MODULE_CACHE_H
#define FAULTLINE_SYMBOLIZER_MODULE_CACHE_H

#include "symbolizer/module.h"

/* Opens the module's index, or else the answers that earlier sessions saved. */
void module_cache_read(struct symbols_module *module);

/* Saves the session's new answers. Returns whether there were any. */
bool module_cache_save(struct symbols_module *module);

/* Makes the index, and writes it to `path`, or with NULL to the cache. */
bool module_cache_write_index(struct symbols_module *module, const char *path,
                              struct faultline_error *error);

#endif

/* Inflated sections, kept in the cache so that new addresses in a known file are quick too. */
#ifndef FAULTLINE_SYMBOLIZER_SYMBOLS_SECTION_CACHE_H
#define FAULTLINE_SYMBOLIZER_SYMBOLS_SECTION_CACHE_H

#include "symbolizer/symbols/sections.h"

/* Supplies the compressed sections that look-ups need, if the cache has them. */
void section_cache_load(struct sections *sections);

/* Returns whether there was anything worth storing. */
bool section_cache_save(const struct sections *sections);

#endif

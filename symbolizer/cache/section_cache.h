/* Inflated sections, kept in the cache so that new addresses in a known file are quick too. */
#ifndef FAULTLINE_SYMBOLIZER_CACHE_SECTION_CACHE_H
#define FAULTLINE_SYMBOLIZER_CACHE_SECTION_CACHE_H

#include "symbolizer/elf/sections.h"

/* Supplies the compressed sections that look-ups need, if the cache has them. */
void section_cache_load(struct sections *sections);

/* Call this before reading a part of .debug_info or .debug_line, which may have come from a damaged
 * entry. Fails only if memory ran out. */
bool section_cache_vouch(const struct sections *sections, enum section section,
                         struct file_view part);

/* Returns whether there was anything worth storing. */
bool section_cache_save(const struct sections *sections);

#endif

/* Telling from a symbol table that a linker folded identical functions into one. Their symbols then
 * share an address, but so do aliases, and only the names tell the two cases apart. */
#ifndef FAULTLINE_SYMBOLIZER_ELF_FOLDED_SYMBOLS_H
#define FAULTLINE_SYMBOLIZER_ELF_FOLDED_SYMBOLS_H

#include "symbolizer/elf/elf_file.h"

/* Whether lld, mold or gold linked the file. GNU ld folds nothing. */
bool linker_can_fold(const struct elf_file *file);

/* Whether two symbols at one address name different functions of the source. */
bool names_are_folded(const char *a, const char *b, bool has_weak);

#endif

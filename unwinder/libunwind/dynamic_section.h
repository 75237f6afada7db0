/* The dynamic section of a library that private_copy.c has mapped: its relocations, constructors
 * and exported symbols. */
#ifndef FAULTLINE_UNWINDER_LIBUNWIND_DYNAMIC_SECTION_H
#define FAULTLINE_UNWINDER_LIBUNWIND_DYNAMIC_SECTION_H

#include "base/range.h"

#include <link.h>
#include <stdbool.h>

struct dynamic_section {
    char *base;
    struct range writable; /* as offsets from `base` */
    const ElfW(Dyn) * entries;
};

/* Returns the address of what the library imports, or NULL if there is none. The importer defines
 * the symbol itself, so the version that the library asks for plays no part.
 *
 * The copy has no thread-local storage: code that uses any calls the import "__tls_get_addr". */
typedef void *symbol_importer(const char *name, const ElfW(Sym) * symbol);

/* Returns NULL, or else what the library needs that is not implemented. */
const char *dynamic_section_relocate(const struct dynamic_section *library,
                                     symbol_importer *import);

void dynamic_section_run_constructors(const struct dynamic_section *library);

/* An exported function, or NULL. */
void *dynamic_section_find(const struct dynamic_section *library, const char *name);

#endif

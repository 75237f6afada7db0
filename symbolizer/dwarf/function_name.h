/* The names that a frame shows for a function. */
#ifndef FAULTLINE_SYMBOLIZER_DWARF_FUNCTION_NAME_H
#define FAULTLINE_SYMBOLIZER_DWARF_FUNCTION_NAME_H

#include "symbolizer/dwarf/entry_name.h"
#include "symbolizer/elf/module_symbols.h"

struct function_name {
    const char *full, *short_name; /* as in struct symbols_frame */
};

/* Remembers names by the address of their source, so that each is demangled once. Start one as
 * {arena, symbols}. If memory runs out, the arena says so. */
struct name_cache {
    struct arena *arena;
    struct module_symbols *symbols;
    struct table names;
    struct entry_parents parents;
    bool keeps_mangled; /* an index is smaller, and made sooner, if its reader demangles */
};

/* Completes a name that `keeps_mangled` left, and returns any other as it is. The strings must last
 * as long as the cache. */
struct function_name function_name_demangle(struct name_cache *cache, struct function_name name);

struct function_name function_name_of_symbol(struct name_cache *cache, const struct symbol *symbol);

/* `address` lies in the function, or is 0 for an inlined call. C has no mangled names. */
struct function_name function_name_of_entry(struct name_cache *cache, Dwarf_Die entry,
                                            uint64_t address, bool is_c);

/* Call the first before closing the libdw handle, and the second too before freeing an image. The
 * names stay in the arena. */
void name_cache_forget_entries(struct name_cache *cache);
void name_cache_forget_names(struct name_cache *cache);

#endif

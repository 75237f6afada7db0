#include "symbolizer/dwarf/function_name.h"

#include "symbolizer/demangle.h"
#include "symbolizer/names/short_name.h"

/* Returns the remembered name, or a blank one to fill in; NULL if memory ran out. */
static struct function_name *remembered(struct name_cache *cache, const void *source)
{
    const void **place = table_place(&cache->names, (uintptr_t)source);
    cache->arena->exhausted |= !place;
    if (place && !*place)
        *place = ARENA_ARRAY(cache->arena, struct function_name, 1);
    return place ? (void *)(uintptr_t)*place : NULL;
}

struct function_name function_name_of_symbol(struct name_cache *cache, const struct symbol *symbol)
{
    struct function_name *name = remembered(cache, symbol);
    const char *bare;
    if (name && !name->full &&
        (bare = arena_copy(cache->arena, symbol->name, strcspn(symbol->name, "@"))))
        *name = (struct function_name){demangle_symbol(cache->arena, bare),
                                       short_name_from_symbol(cache->arena, bare)};
    return name ? *name : (struct function_name){0};
}

/* A symbol's suffix marks a part or a copy of the function, which DWARF does not show. */
static struct function_name name_from_text(struct name_cache *cache, const char *text)
{
    struct function_name *name = text ? remembered(cache, text) : NULL;
    if (name && !name->full)
        *name =
            (struct function_name){is_mangled(text) ? demangle_function(cache->arena, text)
                                                    : arena_copy(cache->arena, text, strlen(text)),
                                   short_name_from_symbol(cache->arena, text)};
    return name ? *name : (struct function_name){0};
}

static const char *short_name_from_scopes(struct name_cache *cache, Dwarf_Die declaration,
                                          Dwarf_Die entry)
{
    struct function_name *name = remembered(cache, declaration.addr);
    if (name && !name->short_name)
        name->short_name = entry_short_name(&cache->parents, entry, cache->arena);
    return name ? name->short_name : NULL;
}

/* A function is better known by its name in the source ("abort") than by an assembler name
 * ("__GI_abort"). An inlined one is named as debuggers name it, since it has no symbol to match. */
struct function_name function_name_of_entry(struct name_cache *cache, Dwarf_Die entry,
                                            uint64_t address, bool is_c)
{
    struct entry_names names = entry_names_read(entry);
    if (names.linkage && (is_mangled(names.linkage) || !names.plain))
        return name_from_text(cache, names.linkage);
    /* GCC gives no linkage name to what is local to a file, but its symbol has one. */
    const struct symbol *symbol =
        address != 0 && !is_c ? module_symbols_find_function(cache->symbols, address, NULL) : NULL;
    if (symbol && is_mangled(symbol->name))
        return name_from_text(cache, symbol->name);
    struct function_name name = name_from_text(cache, names.plain);
    if (names.plain && !is_c)
        name.short_name = short_name_from_scopes(cache, names.declaration, entry);
    if (names.linkage && address == 0)
        name.full = name_from_text(cache, names.linkage).full;
    return name;
}

void name_cache_forget_entries(struct name_cache *cache)
{
    entry_parents_clear(&cache->parents);
}

void name_cache_forget_names(struct name_cache *cache)
{
    table_release(&cache->names);
}

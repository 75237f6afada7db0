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

/* With a suffix, a symbol and a DWARF entry are demangled differently. */
static bool can_demangle_later(const char *text)
{
    return is_mangled(text) && !strpbrk(text, ".@");
}

/* A symbol's suffix marks a part or a copy of the function, which DWARF does not show. */
static struct function_name name_from_text(struct name_cache *cache, const char *text)
{
    struct function_name *name = text ? remembered(cache, text) : NULL;
    if (name && !name->full) {
        bool is_kept = cache->keeps_mangled && can_demangle_later(text);
        name->full = is_mangled(text) && !is_kept ? demangle_function(cache->arena, text)
                                                  : arena_copy(cache->arena, text, strlen(text));
        name->short_name = is_kept ? NULL : short_name_from_symbol(cache->arena, text);
    }
    return name ? *name : (struct function_name){0};
}

struct function_name function_name_of_symbol(struct name_cache *cache, const struct symbol *symbol)
{
    if (can_demangle_later(symbol->name))
        return name_from_text(cache, symbol->name);
    struct function_name *name = remembered(cache, symbol);
    const char *bare;
    if (name && !name->full &&
        (bare = arena_copy(cache->arena, symbol->name, strcspn(symbol->name, "@"))))
        *name = (struct function_name){demangle_symbol(cache->arena, bare),
                                       short_name_from_symbol(cache->arena, bare)};
    return name ? *name : (struct function_name){0};
}

struct function_name function_name_demangle(struct name_cache *cache, struct function_name name)
{
    if (!can_demangle_later(name.full))
        return name;
    struct function_name plain = name_from_text(cache, name.full);
    return (struct function_name){plain.full, name.short_name ? name.short_name : plain.short_name};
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
static struct function_name read_name(struct name_cache *cache, Dwarf_Die entry, uint64_t address,
                                      bool is_c)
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

/* A function is often inlined hundreds of times, so its name is remembered. */
struct function_name function_name_of_entry(struct name_cache *cache, Dwarf_Die entry,
                                            uint64_t address, bool is_c)
{
    if (address != 0)
        return read_name(cache, entry, address, is_c);
    entry_find_origin(&entry);
    struct function_name *name = remembered(cache, entry.addr);
    if (name && !name->full)
        *name = read_name(cache, entry, 0, is_c);
    return name ? *name : (struct function_name){0};
}

void name_cache_forget_entries(struct name_cache *cache)
{
    entry_parents_clear(&cache->parents);
}

void name_cache_forget_names(struct name_cache *cache)
{
    table_release(&cache->names);
}

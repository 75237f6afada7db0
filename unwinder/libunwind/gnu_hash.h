/* Looking a function up in the dynamic symbols of a module that is in this process's memory. */
#ifndef FAULTLINE_UNWINDER_LIBUNWIND_GNU_HASH_H
#define FAULTLINE_UNWINDER_LIBUNWIND_GNU_HASH_H

#include <link.h>
#include <stdbool.h>
#include <string.h>

/* Whether the symbol defines a function of this name. */
static inline bool symbol_is_function(const ElfW(Sym) * symbol, const char *names, const char *name)
{
    return strcmp(names + symbol->st_name, name) == 0 && symbol->st_shndx != SHN_UNDEF &&
           ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

/* Takes the tables that DT_GNU_HASH, DT_SYMTAB and DT_STRTAB name. Returns NULL if none matches. */
static inline const ElfW(Sym) * gnu_hash_find_function(const void *hash_table,
                                                       const ElfW(Sym) * symbols, const char *names,
                                                       const char *name)
{
    const struct {
        uint32_t bucket_count, first_symbol, filter_size, filter_shift;
        uintptr_t filter[];
    } *table = hash_table;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_size);
    const uint32_t *chains = buckets + table->bucket_count;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = 33 * hash + (uint8_t)*at;
    for (uint32_t i = buckets[hash % table->bucket_count]; i != 0;
         i = chains[i - table->first_symbol] & 1 ? 0 : i + 1)
        if (symbol_is_function(&symbols[i], names, name))
            return &symbols[i];
    return NULL;
}

#endif

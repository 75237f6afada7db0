/* Reading the dynamic section of a loaded module, for when dlsym() cannot see its scope or must not
 * take the loader's lock. */
#ifndef FAULTLINE_ADDONS_COMMON_MODULE_H
#define FAULTLINE_ADDONS_COMMON_MODULE_H

#include "unwinder/libunwind/gnu_hash.h"

struct module {
    uintptr_t bias;
    const ElfW(Dyn) * dynamic; /* NULL if there is no such module */
};

static inline struct module describe_module(const struct dl_phdr_info *info)
{
    struct module module = {info->dlpi_addr};
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            module.dynamic = (const void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
    return module;
}

static inline uintptr_t number_of(struct module module, long tag)
{
    for (const ElfW(Dyn) *entry = module.dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* Some loaders have added the bias to these entries, and some have not. */
static inline const void *table_of(struct module module, long tag)
{
    uintptr_t value = number_of(module, tag);
    return (const void *)(value && value < module.bias ? module.bias + value : value);
}

static inline void *find_export(struct module module, const char *name)
{
    const ElfW(Sym) *symbols = table_of(module, DT_SYMTAB), *found = NULL;
    const char *names = table_of(module, DT_STRTAB);
    const void *hash = table_of(module, DT_GNU_HASH);
    const uint32_t *old_hash = table_of(module, DT_HASH); /* its second word counts the symbols */
    if (hash)
        found = gnu_hash_find_function(hash, symbols, names, name);
    for (size_t i = 0; !hash && old_hash && i < old_hash[1]; i++)
        if (symbol_is_function(&symbols[i], names, name))
            found = &symbols[i];
    return found ? (void *)(module.bias + found->st_value) : NULL;
}

#endif

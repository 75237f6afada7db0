#include "addons/throw_sites/private_runtime.h"

#include "addons/common/module.h"
#include "base/macros.h"

#include <dlfcn.h>
#include <err.h>
#include <stdatomic.h>
#include <stdbool.h>

/* We do not wrap this function, so the loader has bound each caller to its true runtime. */
static const char allocator_name[] = "__cxa_allocate_exception";

const char *const runtime_function_names[] = {"__cxa_throw", "__cxa_init_primary_exception"};

/* ---- The loader's modules ---- */

#ifdef DLFO_EH_SEGMENT_TYPE
static struct module find_module(const void *address)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0)
        return (struct module){0};
    return (struct module){object.dlfo_link_map->l_addr, object.dlfo_link_map->l_ld};
}
#else
struct module_search {
    uintptr_t address;
    struct module found;
};

static int match_address(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct module_search *search = argument;
    (void)size;
    for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++)
        if (at->p_type == PT_LOAD && search->address - info->dlpi_addr - at->p_vaddr < at->p_memsz)
            search->found = describe_module(info);
    return search->found.dynamic != NULL;
}

/* The unwinder is about to take the same lock. */
static struct module find_module(const void *address)
{
    struct module_search search = {(uintptr_t)address};
    dl_iterate_phdr(match_address, &search);
    return search.found;
}
#endif

/* ---- Their dynamic sections ---- */

static void *const *search_relocations(struct module module, long tag, long size_tag, bool is_rela)
{
    const ElfW(Sym) *symbols = table_of(module, DT_SYMTAB);
    const char *names = table_of(module, DT_STRTAB), *table = table_of(module, tag);
    size_t size = number_of(module, size_tag);
    for (size_t at = 0; at < size; at += is_rela ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel))) {
        const ElfW(Rel) *entry = (const void *)(table + at);
        size_t symbol = entry->r_info >> (sizeof entry->r_info == 8 ? 32 : 8);
        if (symbol && strcmp(names + symbols[symbol].st_name, allocator_name) == 0)
            return (void *const *)(module.bias + entry->r_offset);
    }
    return NULL;
}

/* The word through which the module calls the allocator of exceptions, or NULL. */
static void *const *find_allocator_slot(struct module module)
{
    void *const *slot =
        search_relocations(module, DT_JMPREL, DT_PLTRELSZ, number_of(module, DT_PLTREL) == DT_RELA);
    if (!slot)
        slot = search_relocations(module, DT_RELA, DT_RELASZ, true);
    return slot ? slot : search_relocations(module, DT_REL, DT_RELSZ, false);
}

static struct runtime read_runtime(struct module module)
{
    struct runtime runtime;
    for (size_t i = 0; i < RUNTIME_FUNCTION_COUNT; i++)
        runtime.functions[i] = (exception_starter *)find_export(module, runtime_function_names[i]);
    return runtime;
}

/* ---- Callers that are not bound to a runtime: generated code, and other wrappers ---- */

struct runtime_search {
    enum runtime_function needed;
    struct runtime found;
};

static int match_runtime(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct runtime_search *search = argument;
    struct module module = describe_module(info);
    (void)size;
    if (find_export(module, allocator_name))
        search->found = read_runtime(module);
    return search->found.functions[search->needed] != NULL;
}

static struct runtime find_first_runtime(enum runtime_function needed)
{
    struct runtime_search search = {needed};
    if (!dl_iterate_phdr(match_runtime, &search))
        errx(127, "faultline: no C++ runtime defines %s", runtime_function_names[needed]);
    return search.found;
}

/* ---- The cache ---- */

struct binding {
    struct module caller;
    void *const *slot;
    void *allocator; /* what the slot held; dlclose() may since have made way for other modules */
    struct runtime runtime;
};

static struct cache_entry {
    atomic_uint version; /* odd while the binding is being written */
    struct binding binding;
} cache[256];

static struct cache_entry *cache_entry_of(struct module caller)
{
    return &cache[(uintptr_t)caller.dynamic * UINT64_C(0x9e3779b97f4a7c15) >> 56];
}

/* It has no functions if the caller is not known. */
static struct runtime cache_find(struct module caller)
{
    struct cache_entry *entry = cache_entry_of(caller);
    unsigned version = entry->version;
    struct binding known = entry->binding;
    atomic_thread_fence(memory_order_acquire);
    bool is_valid = version % 2 == 0 && entry->version == version && known.slot &&
                    known.caller.dynamic == caller.dynamic && known.caller.bias == caller.bias &&
                    *known.slot == known.allocator;
    return is_valid ? known.runtime : (struct runtime){0};
}

static void cache_store(const struct binding *binding)
{
    struct cache_entry *entry = cache_entry_of(binding->caller);
    unsigned version = entry->version & ~1U;
    if (!atomic_compare_exchange_strong(&entry->version, &version, version + 1))
        return;
    entry->binding = *binding;
    entry->version = version + 2;
}

__attribute__((noinline)) static struct runtime bind(struct module caller,
                                                     enum runtime_function needed)
{
    struct binding binding = {caller, find_allocator_slot(caller)};
    if (binding.slot) {
        binding.allocator = *binding.slot;
        binding.runtime = read_runtime(find_module(binding.allocator));
    } else if (find_export(caller, allocator_name)) { /* a runtime that binds to itself */
        binding.runtime = read_runtime(caller);
    }
    if (!binding.runtime.functions[needed])
        return find_first_runtime(needed);
    if (binding.slot)
        cache_store(&binding);
    return binding.runtime;
}

struct runtime private_runtime_find(const void *caller, enum runtime_function needed)
{
    /* A call that does not return may be a module's last instruction. */
    struct module module = find_module((const char *)caller - 1);
    struct runtime runtime = cache_find(module);
    return LIKELY(runtime.functions[needed] != NULL) ? runtime : bind(module, needed);
}

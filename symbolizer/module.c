#include "symbolizer/module.h"

#include "symbolizer/cache/section_cache.h"

#include <stdlib.h>

struct symbols_module *module_create(struct arena *arena, struct finder *finder, const char *path,
                                     const struct build_id *id)
{
    struct symbols_module *module = calloc(1, sizeof *module);
    if (!module)
        return NULL;
    module->arena = arena;
    module->asked_id = *id;
    module->files =
        (struct module_files){finder, arena_copy(module->arena, path, strlen(path)), *id};
    module->answers.arena = module->arena;
    module->splits = (struct split_source){&module->files, &module->info.own};
    module->units.reader = &module->workers[0].reader;
    module->full_reader.info = &module->info;
    for (size_t i = 0; i < COUNT(module->workers); i++)
        module->workers[i] = (struct worker){{&module->info}, {&arena_heap}};
    pthread_mutex_init(&module->lock, NULL);
    if (module->files.path)
        return module;
    module_destroy(module);
    return NULL;
}

void module_reset_workers(struct symbols_module *module)
{
    for (size_t i = 0; i < COUNT(module->workers); i++) {
        unit_shelf_clear(&module->workers[i]);
        table_release(&module->workers[i].names);
        arena_release(&module->workers[i].arena);
    }
    module->batch_count = 0;
}

void module_destroy(struct symbols_module *module)
{
    module_reset_workers(module);
    for (size_t i = 0; i < COUNT(module->workers); i++)
        debug_reader_close(&module->workers[i].reader);
    for (size_t kind = 0; kind < SYMBOL_KIND_COUNT; kind++)
        symbol_table_release(&module->tables[kind]);
    debug_reader_close(&module->full_reader);
    dwarf_view_close(module->frame_view);
    table_release(&module->functions_by_name);
    split_file_close(&module->splits.package);
    unit_map_release(&module->units);
    sections_release(&module->info.own);
    sections_release(&module->info.shared);
    answers_release(&module->answers);
    elf_file_close(module->mini_file);
    file_unmap(&module->mini_bytes);
    module_files_close(&module->files);
    pthread_mutex_destroy(&module->lock);
    free(module);
}

void module_prepare(struct symbols_module *module)
{
    if (module->is_prepared)
        return;
    module->is_prepared = true;
    module_files_find_debug(&module->files);
    struct elf_file *const *roles = module->files.roles;
    uint64_t stamps[ROLE_COUNT];
    for (size_t role = 0; role < ROLE_COUNT; role++)
        stamps[role] = roles[role] ? roles[role]->stamp : 0;
    const struct elf_file *any = module_files_any(&module->files);
    module->link_base = any ? elf_file_link_base(any) : 0;
    module->stamp = text_hash(TEXT_HASH_START, stamps, sizeof stamps);
    if (roles[ROLE_DWARF])
        sections_find(&module->info.own, roles[ROLE_DWARF], false);
    if (roles[ROLE_SHARED_DWARF])
        sections_find(&module->info.shared, roles[ROLE_SHARED_DWARF], false);
}

struct cache_key module_cache_key(const struct symbols_module *module, const char *kind)
{
    return (struct cache_key){&module->files.build_id, module->stamp, kind};
}

void module_inflate(struct symbols_module *module)
{
    module_prepare(module);
    if (module->has_inflated)
        return;
    module->has_inflated = true;
    struct sections *const files[] = {&module->info.own, &module->info.shared};
    for (size_t i = 0; i < COUNT(files); i++) {
        if (module->files.finder->search.use_cache)
            section_cache_load(files[i]);
        sections_inflate(files[i], SECTIONS_FOR_LOOK_UP);
        module->is_damaged |= files[i]->is_damaged;
        module->out_of_memory |= files[i]->out_of_memory;
    }
    struct cache_key key = module_cache_key(module, "units");
    if (module->files.finder->search.use_cache)
        unit_map_load(&module->units, &key);
}

/* Small symbol tables are read faster than the cache. */
static bool is_worth_caching(const struct symbols_module *module)
{
    const struct elf_file *const *roles = (const struct elf_file *const *)module->files.roles;
    const struct elf_file *named = roles[ROLE_SYMTAB] ? roles[ROLE_SYMTAB] : roles[ROLE_BINARY];
    return roles[ROLE_DWARF] || (named && named->view.size >= MIB);
}

void module_load_answers(struct symbols_module *module)
{
    module_prepare(module);
    struct cache_key index = module_cache_key(module, "index");
    struct cache_key answers = module_cache_key(module, "answers");
    if (!module->has_loaded && module->files.finder->search.use_cache && is_worth_caching(module) &&
        !answers_load(&module->answers, &index))
        answers_load(&module->answers, &answers);
    module->has_loaded = true;
}

/* The stamp does not cover .dwo files, so answers that lack one would outlive its return. */
bool module_answers_are_lasting(const struct symbols_module *module)
{
    return !module->is_damaged && !module->out_of_memory && !module->missing_split;
}

bool module_save_cache(struct symbols_module *module)
{
    bool wrote = section_cache_save(&module->info.own);
    wrote |= section_cache_save(&module->info.shared);
    if (module->is_damaged || module->out_of_memory || !is_worth_caching(module))
        return wrote;
    struct cache_key units = module_cache_key(module, "units");
    struct cache_key answers = module_cache_key(module, "answers");
    wrote |= unit_map_save(&module->units, &units);
    return (module_answers_are_lasting(module) && answers_save(&module->answers, &answers)) ||
           wrote;
}

/* Fedora and others compress the functions that .dynsym lacks into a small ELF file. */
static void open_mini_debug_info(struct symbols_module *module, const struct elf_file *binary)
{
    struct elf_section section;
    if (module->mini_bytes.bytes || !elf_file_find_section(binary, ".gnu_debugdata", &section))
        return;
    struct packed_bytes packed = inflate_describe(binary, &section);
    module->mini_bytes = inflate_bytes(&packed);
    module->mini_file = elf_file_open_memory(module->mini_bytes, binary->path);
}

static bool read_symbols(struct symbols_module *module, enum symbol_kind kind)
{
    struct symbol_table *table = &module->tables[kind];
    const struct elf_file *full = module->files.roles[ROLE_SYMTAB];
    const struct elf_file *binary = module->files.roles[ROLE_BINARY];
    if (!full && binary)
        open_mini_debug_info(module, binary);
    const struct elf_file *sources[] = {full ? full : binary, module->mini_file};
    for (size_t i = 0; i < COUNT(sources); i++)
        if (sources[i] && !symbol_table_add(table, kind, sources[i], binary))
            return false;
    return symbol_table_finish(table);
}

const struct symbol_table *module_symbol_table(struct symbols_module *module, enum symbol_kind kind)
{
    pthread_mutex_lock(&module->lock);
    if (!module->has_table[kind] && !read_symbols(module, kind)) {
        symbol_table_release(&module->tables[kind]);
        module->out_of_memory = true;
    }
    module->has_table[kind] = true;
    pthread_mutex_unlock(&module->lock);
    return &module->tables[kind];
}

const struct symbol *module_find_symbol(struct symbols_module *module, enum symbol_kind kind,
                                        uint64_t address)
{
    return symbol_table_find(module_symbol_table(module, kind), address);
}

#include "symbolizer/symbols.h"

#include "symbolizer/cache/folder.h"
#include "symbolizer/module_cache.h"

#include <stdlib.h>
#include <unistd.h>

struct symbols {
    struct arena arena;
    struct finder finder;
    struct symbols_module *newest;
    struct table modules; /* by a hash of path and build id */
};

static bool check_path(const char *path, struct faultline_error *error)
{
    return access(path, R_OK) == 0 || error_from_errno(error, "cannot read symbols from %s", path);
}

struct symbols *symbols_open(const struct symbols_search *search, struct faultline_error *error)
{
    for (size_t i = 0; i < search->path_count; i++)
        if (!check_path(search->paths[i], error))
            return NULL;
    if (search->sysroot && !check_path(search->sysroot, error))
        return NULL;
    struct symbols *symbols = calloc(1, sizeof *symbols);
    if (!symbols) {
        error_out_of_memory(error);
        return NULL;
    }
    symbols->arena.supplier = &arena_heap;
    symbols->finder = (struct finder){*search, {&symbols->arena}};
    return symbols;
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols)
        return;
    for (struct symbols_module *module; (module = symbols->newest);) {
        symbols->newest = module->older;
        module_destroy(module);
    }
    download_end(&symbols->finder.downloader);
    table_release(&symbols->modules);
    arena_release(&symbols->arena);
    free(symbols);
}

void symbols_save_cache(struct symbols *symbols)
{
    bool wrote = false;
    for (struct symbols_module *module = symbols->newest; module; module = module->older)
        wrote |= module_cache_save(module);
    if (wrote)
        cache_trim();
}

bool symbols_index_module(struct symbols_module *module, struct faultline_error *error)
{
    if (!module_cache_write_index(module, NULL, error))
        return false;
    cache_trim();
    return true;
}

static struct symbols_module *add_module(struct symbols *symbols, const char *path,
                                         const struct build_id *id)
{
    struct symbols_module *module = module_create(&symbols->arena, &symbols->finder, path, id);
    if (module) {
        module->older = symbols->newest;
        symbols->newest = module;
    }
    return module;
}

struct symbols_module *symbols_module(struct symbols *symbols, const char *path,
                                      const uint8_t *build_id, size_t build_id_size)
{
    struct build_id id = build_id_from_bytes(build_id, build_id_size);
    uint64_t hash = text_hash(TEXT_HASH_START, path, strlen(path) + 1);
    for (hash = text_hash(hash, id.hex, strlen(id.hex));; hash++) {
        const void **place = table_place(&symbols->modules, hash);
        if (place && !*place)
            *place = add_module(symbols, path, &id);
        struct symbols_module *module = place ? (void *)(uintptr_t)*place : NULL;
        if (!module ||
            (strcmp(module->files.path, path) == 0 && build_id_equals(&module->asked_id, &id)))
            return module;
    }
}

struct symbols_module *symbols_module_from_file(struct symbols *symbols, const char *path,
                                                struct faultline_error *error)
{
    struct elf_file *file = elf_file_open(path, error);
    if (!file)
        return NULL;
    struct symbols_module *module = NULL;
    if (!elf_file_is_module(file))
        error_set(error, FAULTLINE_ERROR_FORMAT, "%s is not a program or a shared library", path);
    else if (elf_file_is_cut_short(file))
        error_set(error, FAULTLINE_ERROR_FORMAT, "%s is cut short", path);
    else if (!(module = add_module(symbols, path, &file->build_id)))
        error_out_of_memory(error);
    if (module)
        module_files_adopt(&module->files, file);
    else
        elf_file_close(file);
    return module;
}

struct symbols_module *symbols_next_module(struct symbols *symbols, struct symbols_module *module)
{
    return module ? module->older : symbols->newest;
}

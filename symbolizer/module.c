#include "symbolizer/module.h"

#include "symbolizer/elf/folded_symbols.h"

#include <stdlib.h>

struct symbols_module *module_create(struct arena *arena, struct finder *finder, const char *path,
                                     const struct build_id *id)
{
    const char *own_path = arena_copy(arena, path, strlen(path));
    struct symbols_module *module = own_path ? calloc(1, sizeof *module) : NULL;
    if (!module)
        return NULL;
    module->arena = module->answers.arena = arena;
    module->asked_id = *id;
    module->files = (struct module_files){finder, own_path, *id};
    return module;
}

void module_destroy(struct symbols_module *module)
{
    for (size_t i = 0; i < COUNT(module->workers); i++) {
        unit_reader_close(&module->workers[i].units);
        arena_release(&module->workers[i].arena);
    }
    debug_info_close(module->dwarf);
    handle_close(module->frame_dwarf);
    debug_image_release(&module->frame_image);
    table_release(&module->functions_by_name);
    unit_map_release(&module->units);
    split_source_close(&module->splits);
    debug_info_release(&module->info);
    module_symbols_release(&module->symbols);
    answers_release(&module->answers);
    module_files_close(&module->files);
    free(module);
}

void module_prepare(struct symbols_module *module)
{
    if (module->is_prepared)
        return;
    module->is_prepared = true;
    module_files_find_debug(&module->files);
    struct elf_file *const *roles = module->files.roles;
    const struct elf_file *any = module_files_any(&module->files);
    module->link_base = any ? elf_file_link_base(any) : 0;
    module->symbols =
        (struct module_symbols){roles[ROLE_SYMTAB], roles[ROLE_BINARY], PTHREAD_MUTEX_INITIALIZER,
                                roles[ROLE_SYMTAB] && linker_can_fold(roles[ROLE_SYMTAB])};
    module->splits =
        (struct split_source){&module->files, &module->info.own, PTHREAD_MUTEX_INITIALIZER};
    module->units.info = &module->info;
    if (roles[ROLE_DWARF])
        debug_info_begin(&module->info, roles[ROLE_DWARF], roles[ROLE_SHARED_DWARF]);
    for (size_t i = 0; i < COUNT(module->workers); i++) {
        struct worker *worker = &module->workers[i];
        worker->arena.supplier = &arena_heap;
        worker->units.context = (struct unit_context){
            &module->info, &module->splits, module->link_base, {&worker->arena, &module->symbols}};
    }
}

bool module_load_dwarf(struct symbols_module *module, unsigned sections)
{
    module_prepare(module);
    struct faultline_error error;
    if (!debug_info_load(&module->info, sections, &error))
        module_note_error(module, &error);
    return module->info.own.elf.bytes && module->error.status != FAULTLINE_ERROR_MEMORY;
}

void module_note_error(struct symbols_module *module, const struct faultline_error *error)
{
    if (error->status == FAULTLINE_ERROR_MEMORY ||
        (error->status != FAULTLINE_OK && module->error.status == FAULTLINE_OK))
        module->error = *error;
}

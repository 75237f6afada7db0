#include "symbolizer/debug_file.h"

#include "symbolizer/module_cache.h"
#include "symbolizer/symbols.h"

static bool identify(const char *path, struct debug_file_identity *identity, bool *is_module,
                     struct faultline_error *error)
{
    struct elf_file *file = elf_file_open(path, error);
    if (!file)
        return false;
    *is_module = elf_file_is_module(file);
    bool is_cut_short = elf_file_is_cut_short(file);
    bool has_strings = sections_find(file, false).stored[SECTION_STR].bytes.size > 0;
    *identity = (struct debug_file_identity){file->build_id, file->view.size,
                                             file->has_dwarf || (!*is_module && has_strings),
                                             file->has_symtab, file->has_code};
    elf_file_close(file);
    if (is_cut_short)
        return error_set(error, FAULTLINE_ERROR_FORMAT, "%s is cut short", path);
    return build_id_is_known(&identity->build_id) ||
           error_set(error, FAULTLINE_ERROR_FORMAT, "%s has no build id", path);
}

bool debug_file_identify(const char *path, struct debug_file_identity *identity,
                         struct faultline_error *error)
{
    bool is_module;
    return identify(path, identity, &is_module, error);
}

bool debug_file_index(const struct symbols_search *search, const char *path, const char *index_path,
                      struct faultline_error *error)
{
    struct debug_file_identity identity;
    bool is_module;
    if (!identify(path, &identity, &is_module, error))
        return false;
    if (!is_module || !identity.has_dwarf)
        return error_set(error, FAULTLINE_ERROR_NOT_FOUND, "%s has no lines to index", path);
    struct symbols *symbols = symbols_open(search, error);
    struct symbols_module *module = symbols ? symbols_module_from_file(symbols, path, error) : NULL;
    bool indexed = module && module_cache_write_index(module, index_path, error);
    symbols_close(symbols);
    return indexed;
}

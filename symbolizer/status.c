#include "symbolizer/module.h"
#include "symbolizer/symbols.h"

static enum symbols_level find_level(const struct module_files *files)
{
    const struct elf_file *binary = files->roles[ROLE_BINARY];
    struct elf_section mini;
    if (files->roles[ROLE_DWARF])
        return SYMBOLS_LINES;
    if (files->roles[ROLE_SYMTAB] ||
        (binary && elf_file_find_section(binary, ".gnu_debugdata", &mini)))
        return SYMBOLS_NAMES;
    return binary ? SYMBOLS_EXPORTED : SYMBOLS_NONE;
}

static void explain_no_dwarf(struct text *text, const struct module_files *files,
                             enum symbols_level level)
{
    const char *name = text_base_name(files->path);
    if (level != SYMBOLS_NONE)
        text_format(text, "%s has no debug information", name);
    else if (files->saw_other_build)
        text_format(text, "%s has been replaced by another build", files->path);
    else
        text_format(text, "%s was not found", files->path);
    if (build_id_is_known(&files->build_id))
        text_format(text, "; look for build id %s", files->build_id.hex);
    else
        text_format(text, "; it has no build id to look for");
}

static void explain(struct text *text, const struct symbols_module *module,
                    enum symbols_level level)
{
    const struct module_files *files = &module->files;
    if (level != SYMBOLS_NONE && files->is_unverified)
        text_format(text, "%s is unverified: there is no build id, so %s was matched by name alone",
                    text_base_name(files->path), module_files_any(files)->path);
    else if (level != SYMBOLS_LINES && files->open_error.status != FAULTLINE_OK)
        text_format(text, "%s lacks its lines: %s", text_base_name(files->path),
                    files->open_error.message);
    else if (level != SYMBOLS_LINES)
        explain_no_dwarf(text, files, level);
    else if (module->error.status != FAULTLINE_OK)
        text_append_string(text, module->error.message);
    else if (files->missing_shared)
        text_format(text,
                    "%s lacks some names: its dwz file %s was not found; look for build id %s",
                    text_base_name(files->path), files->missing_shared, files->shared_id.hex);
    else if (module->splits.missing)
        text_format(
            text, "%s lacks inlined functions: neither %s nor a .dwp file of this build was found",
            text_base_name(files->path), module->splits.missing);
}

static const char *path_of(const struct elf_file *file)
{
    return file ? file->path : NULL;
}

struct symbols_status symbols_module_status(struct symbols_module *module)
{
    module_prepare(module);
    struct symbols_status status = {.level = find_level(&module->files),
                                    .binary_path = path_of(module->files.roles[ROLE_BINARY]),
                                    .debug_path = path_of(module->files.roles[ROLE_DWARF]),
                                    .is_unverified = module->files.is_unverified};
    char buffer[2 * PATH_MAX];
    struct text problem = TEXT_IN(buffer);
    explain(&problem, module, status.level);
    if (problem.length > 0)
        status.problem = arena_copy(module->arena, buffer, problem.length);
    return status;
}

#include "symbolizer/module_cache.h"

#include "symbolizer/cache/folder.h"
#include "symbolizer/index.h"

#define ANSWERS_SUFFIX ".answers"

/* Changes whenever one of the module's files does. */
static uint64_t stamp_of_files(const struct module_files *files)
{
    uint64_t stamps[ROLE_COUNT];
    for (size_t role = 0; role < ROLE_COUNT; role++)
        stamps[role] = files->roles[role] ? files->roles[role]->stamp : 0;
    return text_hash(TEXT_HASH_START, stamps, sizeof stamps);
}

/* For an index beside a debug file, which stays valid when both are moved or copied. */
static uint64_t stamp_of_build(const struct module_files *files)
{
    const struct elf_file *debug = files->roles[ROLE_DWARF];
    const uint64_t facts[] = {debug ? debug->view.size : 0, files->roles[ROLE_SYMTAB] != NULL,
                              files->roles[ROLE_SHARED_DWARF] != NULL};
    return text_hash(text_hash(TEXT_HASH_START, facts, sizeof facts), files->build_id.hex,
                     strlen(files->build_id.hex));
}

static struct cache_key key_of(const struct module_files *files, const char *suffix)
{
    return (struct cache_key){&files->build_id, stamp_of_files(files), suffix};
}

/* Small symbol tables are read faster than the cache. */
static bool uses_cache(const struct module_files *files)
{
    struct elf_file *const *roles = files->roles;
    const struct elf_file *named = roles[ROLE_SYMTAB] ? roles[ROLE_SYMTAB] : roles[ROLE_BINARY];
    return files->finder->search.use_cache &&
           (roles[ROLE_DWARF] || (named && named->view.size >= MIB));
}

static bool open_index_beside(const struct module_files *files, struct stored_answers *stored)
{
    const struct elf_file *debug = files->roles[ROLE_DWARF];
    char path[PATH_MAX];
    struct file_view file;
    return debug && build_id_is_known(&files->build_id) &&
           text_print(path, sizeof path, "%s" INDEX_SUFFIX, debug->path) &&
           file_map(path, &file, NULL) && stored_answers_open(stored, file, stamp_of_build(files));
}

static bool open_entry(const struct module_files *files, const char *suffix,
                       struct stored_answers *stored)
{
    struct cache_key key = key_of(files, suffix);
    struct file_view file;
    return cache_map(&key, &file) && stored_answers_open(stored, file, key.stamp);
}

void module_cache_read(struct symbols_module *module)
{
    if (module->has_read_cache)
        return;
    module->has_read_cache = true;
    module_prepare(module);
    struct stored_answers *stored = &module->answers.stored;
    if (!open_index_beside(&module->files, stored) && uses_cache(&module->files) &&
        !open_entry(&module->files, INDEX_SUFFIX, stored))
        open_entry(&module->files, ANSWERS_SUFFIX, stored);
}

static bool write_entry(const struct module_files *files, const char *suffix,
                        struct answer_writer *writer, struct faultline_error *error)
{
    struct cache_key key = key_of(files, suffix);
    struct file_view parts[ANSWER_WRITER_PARTS];
    return answer_writer_finish(writer, parts, error) &&
           cache_write(&key, parts, COUNT(parts), error);
}

/* The stamp does not cover .dwo files, so answers that lack one would outlive its return. */
bool module_cache_save(struct symbols_module *module)
{
    if (module->answers.fresh.used == 0 || module->error.status != FAULTLINE_OK ||
        module->splits.missing || !uses_cache(&module->files))
        return false;
    if (module->answers.stored.is_damaged) {
        struct cache_key index = key_of(&module->files, INDEX_SUFFIX);
        cache_remove(&index);
    }
    struct answer_writer writer = {0};
    answers_write(&module->answers, &writer);
    write_entry(&module->files, ANSWERS_SUFFIX, &writer, NULL);
    answer_writer_release(&writer);
    return true;
}

static bool check_complete(const struct symbols_module *module, struct faultline_error *error)
{
    const struct module_files *files = &module->files;
    const char *missing = files->missing_shared ? files->missing_shared : module->splits.missing;
    if (module->error.status != FAULTLINE_OK)
        return error_set(error, module->error.status, "%s", module->error.message);
    return !missing || error_set(error, FAULTLINE_ERROR_NOT_FOUND,
                                 "cannot index %s: %s was not found", files->path, missing);
}

static bool write_beside(const struct module_files *files, const char *path,
                         struct answer_writer *writer, struct faultline_error *error)
{
    struct file_view parts[ANSWER_WRITER_PARTS];
    return answer_writer_finish(writer, parts, error) &&
           checked_file_write(path, stamp_of_build(files), parts, COUNT(parts), error);
}

bool module_cache_write_index(struct symbols_module *module, const char *path,
                              struct faultline_error *error)
{
    struct answer_writer writer = {0};
    module_prepare(module);
    if (!module->files.roles[ROLE_DWARF])
        return error_set(error, FAULTLINE_ERROR_NOT_FOUND, "%s has no debug information to index",
                         module->files.path);
    index_build(module, &writer);
    bool written = check_complete(module, error) &&
                   (path ? write_beside(&module->files, path, &writer, error)
                         : write_entry(&module->files, INDEX_SUFFIX, &writer, error));
    answer_writer_release(&writer);
    return written;
}

#include "symbolizer/find/module_files.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>

#define DELETED_MARK " (deleted)"

struct wanted_file {
    struct module_files *files;
    enum file_role role;
    GElf_Word link_checksum;
};

void module_files_adopt(struct module_files *files, struct elf_file *file)
{
    const bool can_fill[] = {[ROLE_BINARY] = file->has_code,
                             [ROLE_DWARF] = file->has_dwarf,
                             [ROLE_SYMTAB] = file->has_symtab};
    bool is_useful = false;
    for (size_t role = 0; role < COUNT(can_fill); role++) {
        if (can_fill[role] && !files->roles[role]) {
            files->roles[role] = file;
            is_useful = true;
        }
    }
    if (!is_useful)
        elf_file_close(file);
}

const struct elf_file *module_files_any(const struct module_files *files)
{
    for (size_t role = 0; role < ROLE_SHARED_DWARF; role++)
        if (files->roles[role])
            return files->roles[role];
    return NULL;
}

static bool adopt_if(const struct file_search *search, struct elf_file *file, bool belongs)
{
    const struct wanted_file *wanted = search->context;
    if (belongs)
        module_files_adopt(wanted->files, file);
    else
        elf_file_close(file);
    return wanted->files->roles[wanted->role] != NULL;
}

static struct module_files *files_of(const struct file_search *search)
{
    return ((const struct wanted_file *)search->context)->files;
}

static bool accept_by_id(const struct file_search *search, struct elf_file *file)
{
    const struct build_id *id = &files_of(search)->build_id;
    return adopt_if(search, file, build_id_is_known(id) && build_id_equals(id, &file->build_id));
}

static bool accept_at_path(const struct file_search *search, struct elf_file *file)
{
    struct module_files *files = files_of(search);
    const struct symbols_search *places = &search->finder->search;
    bool belongs = build_id_equals(&files->build_id, &file->build_id);
    bool has_id = build_id_is_known(&files->build_id);
    /* Copying files into a sysroot makes them newer, so only the original's age tells anything. */
    bool has_age = places->crash_time != 0 && strcmp(file->path, files->path) == 0;
    if (!has_id && has_age)
        belongs &= file->view.modified <= places->crash_time;
    files->is_unverified |= belongs && !has_id && !has_age;
    files->saw_other_build |= !belongs;
    return adopt_if(search, file, belongs);
}

static bool accept_descriptor(const struct file_search *search, struct elf_file *file)
{
    const struct module_files *files = files_of(search);
    bool is_identified =
        build_id_is_known(&files->build_id) || strcmp(file->path, files->path) == 0;
    return adopt_if(search, file,
                    is_identified && build_id_equals(&files->build_id, &file->build_id));
}

/* Without a build id, a file has to look like the one that is known. */
static bool accept_same_build(const struct file_search *search, struct elf_file *file)
{
    const struct module_files *files = files_of(search);
    const struct elf_file *known = module_files_any(files);
    if (build_id_is_known(&files->build_id))
        return accept_by_id(search, file);
    return adopt_if(search, file, known && elf_file_is_same_build(known, file));
}

/* If none is known, a file of the right name from the user is all there is. Core files can lack a
 * build id that the module had. */
static bool accept_by_name(const struct file_search *search, struct elf_file *file)
{
    struct module_files *files = files_of(search);
    if (build_id_is_known(&files->build_id) || module_files_any(files))
        return accept_same_build(search, file);
    files->build_id = file->build_id;
    files->is_unverified = true;
    return adopt_if(search, file, true);
}

static bool accept_linked(const struct file_search *search, struct elf_file *file)
{
    const struct wanted_file *wanted = search->context;
    if (build_id_is_known(&file->build_id))
        return accept_by_id(search, file);
    return adopt_if(search, file,
                    libdeflate_crc32(0, file->view.bytes, file->view.size) ==
                        wanted->link_checksum);
}

#define FILE_SEARCH(wanted, accept)                                                                \
    (&(const struct file_search){(wanted)->files->finder, accept, wanted,                          \
                                 &(wanted)->files->open_error})

static bool try_search_paths(struct wanted_file *wanted)
{
    const char *base_name = text_base_name(wanted->files->path);
    const char *mark = strstr(base_name, DELETED_MARK);
    char name[NAME_MAX + 1];
    text_print(name, sizeof name, "%.*s", mark ? (int)(mark - base_name) : NAME_MAX, base_name);
    return finder_try_catalog_name(FILE_SEARCH(wanted, accept_by_name), name) ||
           finder_try_catalog_id(FILE_SEARCH(wanted, accept_same_build), &wanted->files->build_id);
}

/* The vDSO has no file, but while the same kernel runs, this process has a copy. */
static bool try_own_vdso(struct wanted_file *wanted)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header || wanted->files->path[0] == '/')
        return false;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    struct elf_file *file =
        elf_file_open_memory((struct file_view){(const uint8_t *)header, size}, "[vdso]");
    return file && accept_by_id(FILE_SEARCH(wanted, accept_by_id), file);
}

/* Crashpad records a library's soname, and not where it was. */
static bool try_soname(struct wanted_file *wanted)
{
    const struct module_files *files = wanted->files;
    return files->path[0] && !strchr(files->path, '/') && build_id_is_known(&files->build_id) &&
           finder_try_library_folders(FILE_SEARCH(wanted, accept_by_id), files->path);
}

static bool try_own_places(struct wanted_file *wanted)
{
    const char *path = wanted->files->path;
    return wanted->files->roles[ROLE_BINARY] ||
           finder_try_descriptors(FILE_SEARCH(wanted, accept_descriptor)) ||
           (path[0] && finder_try_named_path(FILE_SEARCH(wanted, accept_at_path), "%s", path)) ||
           try_own_vdso(wanted) || try_soname(wanted);
}

static bool find_local_binary(struct module_files *files)
{
    struct wanted_file wanted = {files, ROLE_BINARY};
    return try_own_places(&wanted) ||
           finder_try_id_folders(FILE_SEARCH(&wanted, accept_by_id), &files->build_id) ||
           try_search_paths(&wanted);
}

const struct elf_file *module_files_find_binary(struct module_files *files)
{
    struct wanted_file wanted = {files, ROLE_BINARY};
    if (!files->sought_binary && !find_local_binary(files))
        finder_try_servers(FILE_SEARCH(&wanted, accept_by_id), DOWNLOAD_BINARY, &files->build_id,
                           text_base_name(files->path));
    files->sought_binary = true;
    return files->roles[ROLE_BINARY];
}

static bool try_link_beside(const struct file_search *search, const char *path, const char *name)
{
    int length = text_folder_length(path);
    return finder_try_named_path(search, "%.*s%s", length, path, name) ||
           finder_try_named_path(search, "%.*s.debug/%s", length, path, name) ||
           finder_try_named_path(search, "/usr/lib/debug%.*s%s", length, path, name);
}

static bool try_debug_link(struct wanted_file *wanted)
{
    const struct elf_file *binary = wanted->files->roles[ROLE_BINARY];
    const char *name = binary ? dwelf_elf_gnu_debuglink(binary->elf, &wanted->link_checksum) : NULL;
    if (!name)
        return false;
    const struct file_search *search = FILE_SEARCH(wanted, accept_linked);
    char real_path[PATH_MAX];
    return try_link_beside(search, wanted->files->path, name) ||
           (realpath(binary->path, real_path) && strcmp(real_path, wanted->files->path) != 0 &&
            try_link_beside(search, real_path, name)) ||
           finder_try_catalog_name(search, text_base_name(name));
}

static bool accept_shared(const struct file_search *search, struct elf_file *file)
{
    const struct wanted_file *wanted = search->context;
    bool belongs = build_id_equals(&wanted->files->shared_id, &file->build_id);
    if (belongs)
        wanted->files->roles[ROLE_SHARED_DWARF] = file;
    else
        elf_file_close(file);
    return belongs;
}

static bool try_shared_name(const struct file_search *search, const char *debug_path,
                            const char *name)
{
    char real_path[PATH_MAX];
    if (name[0] == '/')
        return finder_try_named_path(search, "%s", name);
    return realpath(debug_path, real_path) &&
           finder_try_named_path(search, "%.*s%s", text_folder_length(real_path), real_path, name);
}

static void find_shared_dwarf(struct module_files *files)
{
    const struct elf_file *debug = files->roles[ROLE_DWARF];
    const char *name;
    if (!elf_file_shared_link(debug, &name, &files->shared_id))
        return;
    struct wanted_file wanted = {files, ROLE_SHARED_DWARF};
    const struct file_search *search = FILE_SEARCH(&wanted, accept_shared);
    if (!try_shared_name(search, debug->path, name) &&
        !finder_try_id_folders(search, &files->shared_id) &&
        !finder_try_catalog_name(search, text_base_name(name)) &&
        !finder_try_catalog_id(search, &files->shared_id) &&
        !finder_try_servers(search, DOWNLOAD_DEBUG, &files->shared_id, text_base_name(name)))
        files->missing_shared = name;
}

static bool find_dwarf(struct module_files *files)
{
    struct wanted_file wanted = {files, ROLE_DWARF};
    const struct file_search *by_id = FILE_SEARCH(&wanted, accept_by_id);
    return files->roles[ROLE_DWARF] || finder_try_id_folders(by_id, &files->build_id) ||
           try_debug_link(&wanted) || try_search_paths(&wanted) ||
           finder_try_servers(by_id, DOWNLOAD_DEBUG, &files->build_id, text_base_name(files->path));
}

void module_files_find_debug(struct module_files *files)
{
    if (files->sought_debug)
        return;
    files->sought_debug = true;
    if (!files->sought_binary && !files->roles[ROLE_DWARF])
        find_local_binary(files);
    if (find_dwarf(files))
        find_shared_dwarf(files);
    else
        module_files_find_binary(files); /* for the names that it exports */
}

void module_files_close(struct module_files *files)
{
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        struct elf_file *file = files->roles[role];
        for (size_t other = role; other < ROLE_COUNT; other++)
            if (files->roles[other] == file)
                files->roles[other] = NULL;
        elf_file_close(file);
    }
}

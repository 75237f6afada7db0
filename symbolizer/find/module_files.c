#include "symbolizer/find/module_files.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>

#define DELETED_MARK " (deleted)"

struct wish {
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

static bool adopt_if(const struct quest *quest, struct elf_file *file, bool belongs)
{
    const struct wish *wish = quest->context;
    if (belongs)
        module_files_adopt(wish->files, file);
    else
        elf_file_close(file);
    return wish->files->roles[wish->role] != NULL;
}

static struct module_files *files_of(const struct quest *quest)
{
    return ((const struct wish *)quest->context)->files;
}

static bool offer_by_id(const struct quest *quest, struct elf_file *file)
{
    const struct build_id *id = &files_of(quest)->build_id;
    return adopt_if(quest, file, build_id_is_known(id) && build_id_equals(id, &file->build_id));
}

static bool offer_at_path(const struct quest *quest, struct elf_file *file)
{
    struct module_files *files = files_of(quest);
    const struct symbols_search *search = &quest->finder->search;
    bool belongs = build_id_equals(&files->build_id, &file->build_id);
    /* Copying files into a sysroot makes them newer, so only the original's age tells anything. */
    if (!build_id_is_known(&files->build_id) && strcmp(file->path, files->path) == 0)
        belongs &= search->crash_time == 0 || file->view.modified <= search->crash_time;
    files->saw_other_build |= !belongs;
    return adopt_if(quest, file, belongs);
}

static bool offer_descriptor(const struct quest *quest, struct elf_file *file)
{
    const struct module_files *files = files_of(quest);
    bool is_identified =
        build_id_is_known(&files->build_id) || strcmp(file->path, files->path) == 0;
    return adopt_if(quest, file,
                    is_identified && build_id_equals(&files->build_id, &file->build_id));
}

/* Without a build id, a file has to look like the one that is known. */
static bool offer_by_likeness(const struct quest *quest, struct elf_file *file)
{
    const struct module_files *files = files_of(quest);
    const struct elf_file *known = module_files_any(files);
    if (build_id_is_known(&files->build_id))
        return offer_by_id(quest, file);
    return adopt_if(quest, file, known && elf_file_is_same_build(known, file));
}

/* If none is known, a file of the right name from the user is all there is. Core files can lack a
 * build id that the module had. */
static bool offer_by_name(const struct quest *quest, struct elf_file *file)
{
    struct module_files *files = files_of(quest);
    if (build_id_is_known(&files->build_id) || module_files_any(files))
        return offer_by_likeness(quest, file);
    files->build_id = file->build_id;
    return adopt_if(quest, file, true);
}

static bool offer_linked(const struct quest *quest, struct elf_file *file)
{
    const struct wish *wish = quest->context;
    if (build_id_is_known(&file->build_id))
        return offer_by_id(quest, file);
    return adopt_if(quest, file,
                    libdeflate_crc32(0, file->view.bytes, file->view.size) == wish->link_checksum);
}

#define QUEST(wish, offer)                                                                         \
    (&(const struct quest){(wish)->files->finder, offer, wish, &(wish)->files->obstacle})

static bool try_search_paths(struct wish *wish)
{
    const char *base_name = text_base_name(wish->files->path);
    const char *mark = strstr(base_name, DELETED_MARK);
    char name[NAME_MAX + 1];
    text_print(name, sizeof name, "%.*s", mark ? (int)(mark - base_name) : NAME_MAX, base_name);
    return finder_try_catalog_name(QUEST(wish, offer_by_name), name) ||
           finder_try_catalog_id(QUEST(wish, offer_by_likeness), &wish->files->build_id);
}

/* The vDSO has no file, but while the same kernel runs, this process has a copy. */
static bool try_own_vdso(struct wish *wish)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header || wish->files->path[0] == '/')
        return false;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    struct elf_file *file =
        elf_file_open_memory((struct file_view){(const uint8_t *)header, size}, "[vdso]");
    return file && offer_by_id(QUEST(wish, offer_by_id), file);
}

/* Crashpad records a library's soname, and not where it was. */
static bool try_soname(struct wish *wish)
{
    const struct module_files *files = wish->files;
    return files->path[0] && !strchr(files->path, '/') && build_id_is_known(&files->build_id) &&
           finder_try_library_folders(QUEST(wish, offer_by_id), files->path);
}

static bool try_own_places(struct wish *wish)
{
    const char *path = wish->files->path;
    return wish->files->roles[ROLE_BINARY] ||
           finder_try_descriptors(QUEST(wish, offer_descriptor)) ||
           (path[0] && finder_try_named_path(QUEST(wish, offer_at_path), "%s", path)) ||
           try_own_vdso(wish) || try_soname(wish);
}

static bool find_local_binary(struct module_files *files)
{
    struct wish wish = {files, ROLE_BINARY};
    return try_own_places(&wish) ||
           finder_try_id_folders(QUEST(&wish, offer_by_id), &files->build_id) ||
           try_search_paths(&wish);
}

const struct elf_file *module_files_find_binary(struct module_files *files)
{
    struct wish wish = {files, ROLE_BINARY};
    if (!files->sought_binary && !find_local_binary(files))
        finder_try_servers(QUEST(&wish, offer_by_id), DOWNLOAD_BINARY, &files->build_id,
                           text_base_name(files->path));
    files->sought_binary = true;
    return files->roles[ROLE_BINARY];
}

static bool try_link_beside(const struct quest *quest, const char *path, const char *name)
{
    int length = text_folder_length(path);
    return finder_try_named_path(quest, "%.*s%s", length, path, name) ||
           finder_try_named_path(quest, "%.*s.debug/%s", length, path, name) ||
           finder_try_named_path(quest, "/usr/lib/debug%.*s%s", length, path, name);
}

static bool try_debug_link(struct wish *wish)
{
    const struct elf_file *binary = wish->files->roles[ROLE_BINARY];
    const char *name = binary ? dwelf_elf_gnu_debuglink(binary->elf, &wish->link_checksum) : NULL;
    if (!name)
        return false;
    const struct quest *quest = QUEST(wish, offer_linked);
    char real_path[PATH_MAX];
    return try_link_beside(quest, wish->files->path, name) ||
           (realpath(binary->path, real_path) && strcmp(real_path, wish->files->path) != 0 &&
            try_link_beside(quest, real_path, name)) ||
           finder_try_catalog_name(quest, text_base_name(name));
}

static bool offer_shared(const struct quest *quest, struct elf_file *file)
{
    const struct wish *wish = quest->context;
    bool belongs = build_id_equals(&wish->files->shared_id, &file->build_id);
    if (belongs)
        wish->files->roles[ROLE_SHARED_DWARF] = file;
    else
        elf_file_close(file);
    return belongs;
}

static bool try_shared_name(const struct quest *quest, const char *debug_path, const char *name)
{
    char real_path[PATH_MAX];
    if (name[0] == '/')
        return finder_try_named_path(quest, "%s", name);
    return realpath(debug_path, real_path) &&
           finder_try_named_path(quest, "%.*s%s", text_folder_length(real_path), real_path, name);
}

static void find_shared_dwarf(struct module_files *files)
{
    const struct elf_file *debug = files->roles[ROLE_DWARF];
    const char *name;
    if (!elf_file_shared_link(debug, &name, &files->shared_id))
        return;
    struct wish wish = {files, ROLE_SHARED_DWARF};
    const struct quest *quest = QUEST(&wish, offer_shared);
    if (!try_shared_name(quest, debug->path, name) &&
        !finder_try_id_folders(quest, &files->shared_id) &&
        !finder_try_catalog_name(quest, text_base_name(name)) &&
        !finder_try_catalog_id(quest, &files->shared_id) &&
        !finder_try_servers(quest, DOWNLOAD_DEBUG, &files->shared_id, text_base_name(name)))
        files->missing_shared = name;
}

static bool find_dwarf(struct module_files *files)
{
    struct wish wish = {files, ROLE_DWARF};
    const struct quest *by_id = QUEST(&wish, offer_by_id);
    return files->roles[ROLE_DWARF] || finder_try_id_folders(by_id, &files->build_id) ||
           try_debug_link(&wish) || try_search_paths(&wish) ||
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

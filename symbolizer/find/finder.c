#include "symbolizer/find/finder.h"

#include <dirent.h>
#include <sys/stat.h>

static bool offer(const struct quest *quest, struct elf_file *file)
{
    return file && quest->offer(quest, file);
}

#define FORMAT_PATH(path, format)                                                                  \
    __extension__({                                                                                \
        struct text text_ = TEXT_IN(path);                                                         \
        va_list arguments_;                                                                        \
        va_start(arguments_, format);                                                              \
        text_vformat(&text_, format, arguments_);                                                  \
        va_end(arguments_);                                                                        \
        !text_.truncated;                                                                          \
    })

bool finder_try_path(const struct quest *quest, const char *format, ...)
{
    char path[PATH_MAX];
    struct stat status;
    /* Merely opening a device can set it off. */
    if (!FORMAT_PATH(path, format) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    struct faultline_error error;
    struct elf_file *file = elf_file_open(path, &error);
    if (!file && error.status != FAULTLINE_ERROR_FORMAT && quest->obstacle)
        *quest->obstacle = error;
    return offer(quest, file);
}

bool finder_try_named_path(const struct quest *quest, const char *format, ...)
{
    const struct symbols_search *search = &quest->finder->search;
    char path[PATH_MAX];
    if (!search->trust_paths || !FORMAT_PATH(path, format))
        return false;
    return (search->sysroot && finder_try_path(quest, "%s/%s", search->sysroot, path)) ||
           finder_try_path(quest, "%s", path);
}

/* Debian has a folder for each CPU, such as x86_64-linux-gnu. */
static bool try_multiarch_folders(const struct quest *quest, const char *folder, const char *name)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(listing));)
        found = strstr(entry->d_name, "-linux-") &&
                finder_try_path(quest, "%s/%s/%s", folder, entry->d_name, name);
    closedir(listing);
    return found;
}

static bool try_library_root(const struct quest *quest, const char *root, const char *name)
{
    static const char *const folders[] = {"usr/lib", "usr/lib64", "lib", "lib64", "usr/local/lib"};
    for (size_t i = 0; i < COUNT(folders); i++) {
        char folder[PATH_MAX];
        text_print(folder, sizeof folder, "%s/%s", root, folders[i]);
        if (finder_try_path(quest, "%s/%s", folder, name) ||
            try_multiarch_folders(quest, folder, name))
            return true;
    }
    return false;
}

bool finder_try_library_folders(const struct quest *quest, const char *name)
{
    const struct symbols_search *search = &quest->finder->search;
    return search->trust_paths &&
           ((search->sysroot && try_library_root(quest, search->sysroot, name)) ||
            try_library_root(quest, "", name));
}

bool finder_try_descriptors(const struct quest *quest)
{
    const struct symbols_search *search = &quest->finder->search;
    for (size_t i = 0; i < search->descriptor_count; i++)
        if (offer(quest, elf_file_open_descriptor(search->descriptors[i], NULL)))
            return true;
    return false;
}

static bool try_id_folder(const struct quest *quest, const char *root, const char *below,
                          const char *hex)
{
    return finder_try_path(quest, "%s%s/.build-id/%.*s/%s.debug", root, below, 2, hex, hex + 2) ||
           finder_try_path(quest, "%s%s/.build-id/%.*s/%s", root, below, 2, hex, hex + 2);
}

bool finder_try_id_folders(const struct quest *quest, const struct build_id *id)
{
    const struct symbols_search *search = &quest->finder->search;
    if (!build_id_is_known(id))
        return false;
    for (size_t i = 0; i < search->path_count; i++)
        if (try_id_folder(quest, search->paths[i], "", id->hex))
            return true;
    return (search->sysroot && try_id_folder(quest, search->sysroot, "/usr/lib/debug", id->hex)) ||
           try_id_folder(quest, "", "/usr/lib/debug", id->hex);
}

static struct catalog *catalog_of(struct finder *finder)
{
    if (!finder->has_catalog)
        catalog_list(&finder->catalog, finder->search.paths, finder->search.path_count);
    finder->has_catalog = true;
    return &finder->catalog;
}

bool finder_try_catalog_name(const struct quest *quest, const char *name)
{
    const char *path;
    for (size_t at = 0; (path = catalog_next_named(catalog_of(quest->finder), name, &at));)
        if (finder_try_path(quest, "%s", path))
            return true;
    return false;
}

bool finder_try_catalog_id(const struct quest *quest, const struct build_id *id)
{
    const char *path;
    for (size_t at = 0; (path = catalog_next_with_id(catalog_of(quest->finder), id, &at));)
        if (finder_try_path(quest, "%s", path))
            return true;
    return false;
}

bool finder_try_servers(const struct quest *quest, enum download_kind kind,
                        const struct build_id *id, const char *name)
{
    struct finder *finder = quest->finder;
    char path[PATH_MAX];
    return finder->search.use_debuginfod && build_id_is_known(id) &&
           download_file(&finder->downloader, kind, id, finder->search.show_progress ? name : NULL,
                         path) &&
           finder_try_path(quest, "%s", path);
}
